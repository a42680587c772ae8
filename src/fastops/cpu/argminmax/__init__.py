"""argmax, argmin and the nan pair."""
