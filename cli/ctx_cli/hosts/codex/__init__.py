"""Codex, OpenAI's coding agent."""
