"""The operations of `sessions`, each with its request and result."""
