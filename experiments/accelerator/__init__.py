"""pbcurl on whatever device JAX finds, with made-up data: `make accelerator`."""
