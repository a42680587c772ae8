"""bincount."""
