"""What is built on a network's embeddings: a classifier, a gallery to search, and a threshold.

All three are fitted to the prior split alone, by `Tools`. No JAX.
"""
