"""The operations of `team`, each with its request and result."""
