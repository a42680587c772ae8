"""The public functions. Each coerces its arguments, gets a plan and hands it to the dispatcher."""
