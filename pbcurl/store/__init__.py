"""The run folder and its formats; verification; sweeps and selection. Nothing here needs JAX."""
