"""Qwen Code, a fork of Gemini CLI that uses Claude Code's event names."""
