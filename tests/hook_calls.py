"""Calling hooks as a host does, and more quickly through their operations."""

import json

from projects import FIXTURES


def recorded(project, name, **changes):
    """A payload that a real host sent, moved to this project."""
    payload = json.loads((FIXTURES / "hosts" / f"{name}.json").read_text("utf-8"))
    return payload | {"cwd": str(project.root)} | changes


def hook(project, host, event, payload, **options):
    """The reply of `ctx hook`, which must exit with 0 and keep stderr empty."""
    stdin = payload if isinstance(payload, bytes) else json.dumps(payload)
    return project.ctx("hook", host, event, stdin=stdin, **options)


def injected(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


class Conversation:
    """Needs the service, which keeps the traces."""

    def __init__(self, project, session="one"):
        self.project, self.session = project, session

    def start(self, source="startup"):
        return self._text("hook.start", source=source)

    def prompt(self, prompt, **fields):
        return self._text("hook.prompt", prompt=prompt, **fields)

    def tool(self, **fields):
        return self._text("hook.tool", **fields)

    def _text(self, operation, **fields):
        return self.project.call(operation, session=self.session, **fields)["text"]
