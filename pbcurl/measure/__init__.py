"""From weights to embeddings, and from embeddings to ingredients and to uncertified figures."""
