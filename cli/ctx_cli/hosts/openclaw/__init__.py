"""OpenClaw, which is reached through a JavaScript plugin that takes its memory slot."""
