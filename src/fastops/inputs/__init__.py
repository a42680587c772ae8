"""Turns what users pass into arrays, by its logical values and if possible without a copy.

`reading` picks the protocol that a container speaks, and every protocol gives a `Column`. What a
null, a float or a string then means depends only on the argument's role, in `roles` and `given`.
"""
