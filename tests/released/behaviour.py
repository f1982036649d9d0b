"""What the installed ctx answers from the format-1 store, and what it stores for fixed requests, as listings.

Some values depend on the folder, the date or a random id. A hash of such a value is checked against the
released formula, and listed as it would be without the part that varies.
"""

import hashlib
import json
import re
import shutil

import fluffy_context
from fluffy_context import content_hash
from released.interfaces import FIXTURES, ctx
from released.listing import SELF, literal

_NOW = "2026-12-26T09:00:00.000Z"
_FACT, _CANDIDATE = "know-my30f6qu-3ae6da28", "know-my30f79i-b01e38e3"
_DECISION, _PIN = "know-my30f833-c08faba1", "know-my30f8fj-909dc77a"
_CONTEXT, _NOTE, _DEADEND = "ctx-my30f5ji-799ce682", "note-my30f5ua-31847d2e", "dead-my30f7i6-f291d631"
_QUERY = "hmac check, parse first"

_HOOKS = {
    "session-start": {"source": "startup"},
    "session-start after compaction": {"source": "compact"},
    "user-prompt": {
        "prompt": "Should I parse first and verify after, or verify the signature on the raw body?"
    },
    "user-prompt with a trigger": {"prompt": "Look at stripe"},
    "user-prompt about something else": {"prompt": "Rename the logo"},
    "tool-result": {"tool_name": "Bash", "error": "parse first, verify after: key order changes"},
}
_COMMANDS = (
    ("orient", _QUERY),
    ("resume",),
    ("compile", _QUERY),
    ("pack",),
    ("search", _QUERY),
    ("recall", _QUERY),
    ("search", "bucket", "--kind", "turn"),
    ("kb", "query", "refunds"),
)
_MANIFESTS = (
    ("compile", _QUERY),
    ("compile", _QUERY, "--max-chars", "240"),
    ("compile", "signature", "--scenario", "debugging", "--paths", "src/pay.py"),
    ("pack",),
)

_SKILL = "---\nname: deploy\ndescription: How to deploy\n---\nRun make.\n"
_SKILL_FILE = {"path": "SKILL.md", "text": _SKILL, "sha256": hashlib.sha256(_SKILL.encode()).hexdigest()}
_WRITES = (
    ("note.resolve", {"id": _NOTE}),
    ("note.add", {"message": "Retry twice 茶", "kind": "decision", "contextId": _CONTEXT}),
    ("context.checkpoint", {"contextId": _CONTEXT, "progressSummary": "Fixed", "absorbNotes": True}),
    ("context.done", {"context": _CONTEXT}),
    ("context.use", {"context": _CONTEXT}),
    ("memory.learn", {"statement": "Amounts are in cents", "evidence": ["src/pay.py:1-2"]}),
    ("memory.learn", {"statement": "Verify the signature on the raw body"}),
    ("memory.deadend", {"attempt": "Round with floats", "reason": "loses a cent"}),
    ("memory.govern", {"kind": "knowledge", "id": _CANDIDATE, "transition": "verify"}),
    ("memory.govern", {"kind": "knowledge", "id": _CANDIDATE, "transition": "archive"}),
    ("memory.govern", {"kind": "deadend", "id": _DEADEND, "transition": "retire", "reason": "fixed"}),
    ("memory.edit", {"id": _DECISION, "tags": ["locks"]}),
    ("memory.use", {"kind": "knowledge", "id": _FACT, "eventId": "once"}),
    ("memory.feedback", {"id": _FACT, "verdict": "wrong", "reason": "not for refunds"}),
    ("pin.remove", {"id": _PIN}),
    ("kb.import", {"source": "ops", "name": "a.md", "text": "# Keys\nRotate them.", "createSource": True}),
    ("kb.remove", {"source": "handbook"}),
    ("skill.publish", {"files": [_SKILL_FILE]}),
    ("skill.remove", {"name": "release"}),
    ("turn.import", {"turns": [{"session": "s", "at": _NOW, "role": "user", "text": "Refund it"}]}),
)


def copy_format_1(folder):
    shutil.copytree(FIXTURES / "format-1", folder, dirs_exist_ok=True)
    # The fixture's turns and activity only grow older.
    settings = "[capture]\nretention_days = 0\n[journal]\nactivity_retention_days = 36500\n"
    (folder / ".context" / "config.toml").write_text(settings)


def answers(folder):
    """The exact text for a model or a person, and the hashes of Manifests."""
    copy_format_1(folder)
    listing = {}
    for name, fields in _HOOKS.items():
        payload = json.dumps({"session_id": name, "cwd": str(folder), **fields})
        reply = json.loads(ctx(folder, "hook", "claude-code", name.split()[0], stdin=payload))
        listing[f"hook {name}"] = _lines(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))
    for words in _COMMANDS:
        listing[" ".join(("text of", *words))] = _lines(ctx(folder, *words, "--format", "text"))
    for words in _MANIFESTS:
        listing[" ".join(("Manifest of", *words))] = _manifest(ctx(folder, *words), folder)
    return listing


def _lines(text):
    lines = re.sub(r"\d+ \w+ ago|just now", "some time ago", text).splitlines()
    return {SELF: [f"{len(lines)} lines"]} | {str(n): [literal(line)] for n, line in enumerate(lines, 1)}


def _manifest(printed, folder):
    """The hashes that the Manifest would have for a project at /shop."""
    manifest = json.loads(printed)
    assert fluffy_context.validate_manifest_identity(manifest)
    moved = printed.replace(literal(str(folder)), '"/shop"').replace(manifest["anchor"]["worktreeId"], "shop")
    moved = json.loads(moved)
    members = {}
    for item, relocated in zip(manifest["selected"], moved["selected"], strict=True):
        # The hash of an item that was cut covers its whole text, which the Manifest does not hold.
        assert item["truncated"] or item["itemHash"] == _item_hash(item)
        relocated["itemHash"] = _item_hash(relocated)
        members[item["candidateId"]] = [relocated["itemHash"][:16], literal(item["text"])]
    return members | {"manifestHash": [fluffy_context.rebuild_manifest_hash(moved)]}


def _item_hash(item):
    return content_hash({key: item[key] for key in ("candidateId", "source", "content", "text")})


def journal(folder):
    """The events for requests that a client left in the inbox, which is how a request gets a fixed time."""
    copy_format_1(folder)
    store = folder / ".context"
    inbox = store / "run" / "inbox"
    inbox.mkdir(parents=True)
    store_id = json.loads((store / "journal" / "store.json").read_text())["storeId"]
    origin = {"worktree": str(folder), "cwd": str(folder), "channel": "cli", "host": None, "session": "one"}
    requests = {}
    for number, (operation, arguments) in enumerate(_WRITES, 1):
        request = {"id": f"{number:032x}", "op": operation, "args": arguments, "origin": origin}
        caller = origin | {"branch": None, "commit": None, "now": _NOW}
        queued = {"formatVersion": 1, "storeId": store_id, **request, "caller": caller}
        (inbox / f"{number:015d}-{request['id']}.json").write_text(json.dumps(queued))
        requests[request["id"]] = f"{number} {operation}"
    ctx(folder, "note", "add", "Any write applies the inbox first")

    listing = {}
    for path in sorted(store.glob("journal/*/*.jsonl")):
        for line in map(json.loads, path.read_text("utf-8").splitlines()):
            if request := requests.get(line["header"]["request"]):
                event = f"{path.parent.name} {line['header']['type']} {line['header']['record']}"
                listing[_without_random(f"{request}: {event}")] = _body(line["body"], folder)
    assert {entry.partition(":")[0] for entry in listing} == set(requests.values())
    return listing


def _body(body, folder):
    record = body.pop("record", None) or body.pop("turn")
    if "revision" in record:
        unhashed = ("revision", "earlierRevisions", "projectRoot", "reviewNeeded", "fromTeam")
        hashed = {key: value for key, value in record.items() if key not in unhashed}
        assert record["revision"] == content_hash(hashed)[:16]
    record |= {f"beside it, {key}": value for key, value in body.items()}
    if _without_random(literal(record)) != literal(record):
        record = {key: value for key, value in record.items() if "revision" not in key.lower()}
    return {
        key: [_without_random(literal(value).replace(literal(str(folder)), '"/shop"'))]
        for key, value in record.items()
    }


def _without_random(text):
    """A new id is its kind, the time of its request (here `_NOW`) in base 36, and eight random digits."""
    return re.sub(r"-my46v1c0-[0-9a-f]{8}\b", "-my46v1c0-random", text)


BEHAVIOUR = {describe.__name__: describe for describe in (answers, journal)}
