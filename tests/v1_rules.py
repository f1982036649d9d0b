"""The v1 format's rules, written apart from the product's own reader, to hold what it writes against."""

import hashlib
import json
import re

STATE = ["progressSummary", "lastError", "completed", "pendingTasks", "decisions", "risks", "relatedFiles"]


def text(value):
    return isinstance(value, str)


def words(value):
    return text(value) and bool(value.strip())


def maybe(rule):
    return lambda value: value is None or rule(value)


def texts(value):
    return isinstance(value, list) and all(map(text, value))


def time(value):
    return text(value) and bool(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", value))


def one_of(*choices):
    return lambda value: value in choices


TIMES = {"createdAt": time, "updatedAt": time}
HEAD = {"schemaVersion": one_of(1), "branch": maybe(text), "commit": maybe(text)}
LISTS = {
    "knowledge.json": {
        **dict.fromkeys(["knowledgeId", "kind", "statement", "scope"], words),
        **dict.fromkeys(["sourceContextIds", "sourceSnapshotIds", "supportingEvidence"], texts),
        "confidence": lambda value: 0 <= value <= 1,
        "status": one_of("candidate", "verified", "deprecated", "rejected"),
        **TIMES,
    },
    "deadends.json": {
        **dict.fromkeys(["deadendId", "attempt", "reason", "scope"], text),
        **dict.fromkeys(["sourceContextId", "sourceSnapshotId"], maybe(text)),
        "observedEvidence": texts,
        "status": one_of("candidate", "verified", "obsolete", "rejected"),
        **TIMES,
    },
    "notes.json": {
        **dict.fromkeys(["noteId", "message"], words),
        **dict.fromkeys(["contextId", "snapshotId", "absorbedBySnapshotId"], maybe(text)),
        "schemaVersion": one_of(1),
        "kind": one_of("problem", "action", "observation", "decision"),
        "actor": one_of("agent", "human"),
        "relatedFiles": texts,
        "status": one_of("open", "resolved"),
        **TIMES,
    },
}
CONTEXT = {
    **dict.fromkeys(["id", "title", "projectRoot"], text),
    **dict.fromkeys(["tags", "dependencies"], texts),
    "lastUsedAt": maybe(time),
    "usageCount": lambda value: isinstance(value, int),
    "status": one_of("draft", "active", "stable", "archived", "deleted"),
    "currentSnapshotId": maybe(text),
    **HEAD,
    **TIMES,
}


def assert_valid_v1(store):
    """Returns each Context's State, replayed from the files alone."""
    manifest = _read(store / "manifest.json")
    assert (manifest["schemaVersion"], manifest["layoutVersion"]) == (1, "compact-json-v1")
    assert manifest["projectId"] == hashlib.sha256(manifest["projectRoot"].encode()).hexdigest()[:16]
    assert time(manifest["initializedAt"])
    assert list((store / "locks").glob("*.lock")) == []
    for name, rules in LISTS.items():
        if (store / name).exists():
            listed = _read(store / name)
            assert listed["schemaVersion"] == 1
            ids = [_check(item, rules)[next(iter(rules))] for item in listed["items"]]
            assert len(ids) == len(set(ids))
    contexts = {p.parent.name: _check(_read(p), CONTEXT) for p in store.glob("contexts/*/context.json")}
    indexed = {
        entry["contextId"]: entry["currentSnapshotId"] for entry in _read(store / "index.json")["contexts"]
    }
    assert indexed == {context["id"]: context["currentSnapshotId"] for context in contexts.values()}
    return {key: _replay(store / "contexts" / key, c["currentSnapshotId"])[0] for key, c in contexts.items()}


def _replay(folder, snapshot_id):
    snapshot = _check(_read(folder / "snaps" / f"{snapshot_id}.json"), HEAD | {"createdAt": time})
    assert (snapshot["snapshotId"], snapshot["contextId"]) == (snapshot_id, folder.name)
    if snapshot["mode"] == "baseline":
        assert snapshot["parentSnapshotId"] is None and "patch" not in snapshot
        state, base = snapshot["content"], snapshot_id
        assert list(state) == STATE
    else:
        assert "content" not in snapshot and set(snapshot["patch"]) <= set(STATE)
        state, base = _replay(folder, snapshot["parentSnapshotId"])
        state = state | snapshot["patch"]
    digest = hashlib.sha256(_utf8(json.dumps(state, ensure_ascii=False, separators=(",", ":")))).hexdigest()
    assert (snapshot["contentHash"], snapshot["rebuildHash"], snapshot["baseSnapshotId"]) == (
        digest,
        digest,
        base,
    )
    return state, base


def _check(item, rules):
    assert {key: item[key] for key, rule in rules.items() if not rule(item[key])} == {}
    if "applicability" in item:
        assert item["applicability"]["project"] is True
        assert item["applicability"]["branchMode"] in ("global", "exact")
    return item


def _read(path):
    content = json.loads(path.read_bytes())
    assert path.read_bytes() == _utf8(json.dumps(content, ensure_ascii=False, indent=2) + "\n")
    return content


def _utf8(value):
    return value.encode("utf-8", "backslashreplace")
