"""top_k."""
