"""Qoder, which follows Claude Code's hook protocol."""
