"""Semantic indexing: which concepts each shot shows, learnt from example pictures."""
