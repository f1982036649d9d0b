"""The operations of `tasks`, each with its request and result."""
