"""The embedding model and the stored vectors. It is optional, and search works without it."""
