"""The operations of `memory`, each with its request and result."""
