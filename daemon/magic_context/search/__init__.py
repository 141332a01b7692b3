"""Indexing, ranking, embeddings and git commits."""
