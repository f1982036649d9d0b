"""Create, set up and configure a project, and show its status."""
