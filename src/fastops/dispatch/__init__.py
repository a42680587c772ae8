"""Gets a plan to a back end: the choice between them, `out=`, and transfers."""
