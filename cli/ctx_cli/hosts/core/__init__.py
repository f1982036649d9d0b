"""What host folders are built from. `host.py` is the place to start. Nothing here knows any one host."""
