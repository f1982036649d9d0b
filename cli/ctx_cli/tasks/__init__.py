"""The text output for Contexts, Snapshots, Notes and activity."""
