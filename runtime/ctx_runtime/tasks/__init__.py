"""Tasks: a Context, its chain of Snapshots and its Notes, and which one a caller is working on."""
