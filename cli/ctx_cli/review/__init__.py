"""The review queue, as text and as an interactive dialogue."""
