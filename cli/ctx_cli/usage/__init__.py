"""The text output of `ctx usage report`."""
