"""The background import of the conversations that hosts have kept of a project."""
