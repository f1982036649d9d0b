"""Qwen Code's hooks: Claude Code's events, with Gemini CLI's report around a command's output."""

from ctx_cli.hosts.hooks.adapters import ShellReportAdapter

ADAPTER = ShellReportAdapter("qwen", ".qwen/settings.json")
