"""lookup_pooled."""
