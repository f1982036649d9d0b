"""Qoder's hooks, which follow Claude Code's."""

from ctx_cli.hosts.hooks.adapters import Adapter

ADAPTER = Adapter("qoder", ".qoder/settings.json")
