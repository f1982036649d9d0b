"""Gemini CLI, Google's coding agent."""
