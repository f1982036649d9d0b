"""Switch the Markdown mirror on and off, and show its state."""
