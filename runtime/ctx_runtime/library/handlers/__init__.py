"""The operations of `library`, each with its request and result."""
