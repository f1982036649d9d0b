"""The operations of `compiler`, each with its request and result."""
