"""Transcripts for tests, in the shapes that hosts write."""

import json
import os
import re
import time

from ctx_runtime.base.clock import seconds_after

START = "2026-08-01T09:00:00.000Z"


def write_lines(path, lines, age=60):
    """`age` is how many seconds ago the host last wrote the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")
    os.utime(path, (time.time() - age,) * 2)
    return path


def claude_lines(session, messages, cwd="/nowhere", family=None, start=START):
    """A message is a role and a content, or the fields of a line. Forks share a `family` of ids."""
    return [
        {
            "sessionId": session,
            "uuid": f"{family or session}-0000-4000-8000-{n:012}",
            "timestamp": seconds_after(start, 10 * n),
            "cwd": str(cwd),
        }
        | (said if isinstance(said, dict) else {"type": said[0], "message": {"content": said[1]}})
        for n, said in enumerate(messages)
    ]


def claude_call(call_id, tool, arguments, output=None, failed=False):
    call = ("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}])
    result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
    return [call] if output is None else [call, ("user", [result])]


def write_claude(folder, cwd, session, messages, age=60, **options):
    """`folder` is Claude Code's own."""
    path = folder / "projects" / re.sub("[^A-Za-z0-9]", "-", str(cwd)) / f"{session}.jsonl"
    return write_lines(path, claude_lines(session, messages, cwd, **options), age)


def stored(project):
    """The preview of each turn, by session."""
    return {
        session["id"]: [row["preview"] for row in project.call("session.show", id=session["id"])["turns"]]
        for session in project.call("session.list")["sessions"]
    }
