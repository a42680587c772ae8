"""Times fastops beside other libraries and the memory wall. Run `python -m comparison -h`."""
