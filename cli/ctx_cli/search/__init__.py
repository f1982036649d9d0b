"""The text output of `ctx search` and `ctx get`."""
