"""The subcommands of `python -m fastops`."""
