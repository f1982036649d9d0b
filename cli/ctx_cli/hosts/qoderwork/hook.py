"""QoderWork's hooks, which follow Claude Code's."""

from ctx_cli.hosts.hooks.adapters import Adapter

ADAPTER = Adapter("qoderwork")
