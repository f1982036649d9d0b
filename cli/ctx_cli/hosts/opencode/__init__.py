"""OpenCode, which is reached through a JavaScript plugin."""
