"""The calls that `plugin.js` makes."""

from ctx_cli.hosts.hooks.adapters import PluginAdapter


class OpenClawAdapter(PluginAdapter):
    before_tool = ("deny", "ask")
    # The runs that OpenClaw starts by itself.
    notice_openings = (
        "Read HEARTBEAT.md if it exists",
        "[OpenClaw heartbeat poll]",
        "[OpenClaw exec completion]",
        "[cron:",
        "Pre-compaction memory flush.",
    )


ADAPTER = OpenClawAdapter("openclaw", events={})
