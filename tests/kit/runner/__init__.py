"""Runs the hardware suite's cases, with nothing but the standard library."""
