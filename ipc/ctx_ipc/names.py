"""What users call each operation: the words of its command, joined by dots.

An operation's own name says which module holds it, and is what travels on the wire and waits in the inbox.
Where that is the command's name too, as with `note.add`, it needs no row here.
"""

from collections.abc import Mapping

from attrs import field, frozen


@frozen
class Alias:
    operation: str
    # Arguments that the name implies, as `deadends` implies the kind.
    preset: Mapping[str, object] = field(factory=dict)


def _lifecycle(kind: str, **transitions: str) -> dict[str, Alias]:
    transitions |= {word: word for word in ("verify", "reject", "archive", "restore")}
    return {f"{kind}.list": Alias("memory.list", {"kind": kind})} | {
        f"{kind}.{word}": Alias("memory.govern", {"kind": kind, "transition": transition})
        for word, transition in transitions.items()
    }


NAMES = {
    "activity": Alias("activity.list"),
    "capture.status": Alias("session.capture"),
    "checkpoint": Alias("context.checkpoint"),
    "compile": Alias("manifest.compile"),
    "deadend": Alias("memory.deadend"),
    **_lifecycle("deadend", obsolete="retire"),
    "deadends": Alias("memory.list", {"kind": "deadend"}),
    "decide": Alias("decision.add"),
    "edit": Alias("memory.edit"),
    "expand": Alias("manifest.expand"),
    "feedback": Alias("memory.feedback"),
    "feedback.helped": Alias("memory.feedback", {"verdict": "helped"}),
    "feedback.irrelevant": Alias("memory.feedback", {"verdict": "irrelevant"}),
    "feedback.use": Alias("memory.use"),
    "feedback.wrong": Alias("memory.feedback", {"verdict": "wrong"}),
    "forget": Alias("forget.records"),
    "get": Alias("search.get"),
    "history": Alias("memory.history"),
    "import": Alias("journal.import"),
    "kb.documents.show": Alias("kb.show"),
    "kb.sources.create": Alias("kb.create"),
    "knowledge": Alias("memory.list", {"kind": "knowledge"}),
    **_lifecycle("knowledge", deprecate="retire", done="finish"),
    "knowledge.discover": Alias("memory.discover"),
    "knowledge.merge": Alias("memory.merge"),
    "learn": Alias("memory.learn"),
    "memories": Alias("memory.browse"),
    "mirror.status": Alias("mirror.sync"),
    "orient": Alias("context.orient"),
    "pack": Alias("pack.compile"),
    "recall": Alias("memory.recall"),
    "reconcile": Alias("forget.reconcile"),
    "reindex": Alias("project.reindex"),
    "remember": Alias("memory.remember"),
    "restore": Alias("journal.restore"),
    "resume": Alias("context.resume"),
    "review": Alias("review.list"),
    "save": Alias("memory.remember"),
    "search": Alias("search.query"),
    **{f"sessions.{w}": Alias(f"session.{w}") for w in ("compact", "delete", "list", "show", "stats")},
    "sessions.restore": Alias("pack.compile", {"scenario": "handoff"}),
    **{f"skills.{word}": Alias(f"skill.{word}") for word in ("publish", "remove", "search")},
    "status": Alias("project.status"),
    "timeline": Alias("turn.timeline"),
    "usage": Alias("usage.report"),
    "usage.injections": Alias("panel.injections"),
    "why": Alias("decision.why"),
}


def alias_of(name: str) -> Alias:
    return NAMES.get(name) or Alias(name)


def resolved(name: str, arguments: Mapping[str, object]) -> tuple[str, dict[str, object]]:
    """The operation that a name stands for, and all of its arguments."""
    alias = alias_of(name)
    return alias.operation, {**arguments, **alias.preset}


def names_of(operation: str) -> list[str]:
    """The names besides the operation's own."""
    return [name for name, alias in NAMES.items() if alias.operation == operation]
