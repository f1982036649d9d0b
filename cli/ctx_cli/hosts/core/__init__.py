"""What the host folders are built from."""
