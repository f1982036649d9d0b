"""`ctx purge`, and the text output of `ctx forget` and `ctx reconcile`."""
