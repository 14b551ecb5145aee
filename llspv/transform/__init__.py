"""Passes that reshape functions and calls, on any target: promotion of variables, inlining, traps and the like."""
