"""argmin and argmax."""
