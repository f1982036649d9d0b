"""Claude Code's hooks. The base adapter implements its protocol."""

from ctx_cli.hosts.hooks.adapters import Adapter
from ctx_ipc.host_event import HookEvent, Payload


class ClaudeAdapter(Adapter):
    def read(self, event: str, payload: Payload) -> HookEvent | None:
        # Cursor runs Claude Code's hooks as well as its own.
        return None if "cursor_version" in payload else super().read(event, payload)


ADAPTER = ClaudeAdapter("claude-code", ".claude/settings.json")
