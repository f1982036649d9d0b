"""Errors, the clock, settings and the operating system. Nothing here knows what a record is."""
