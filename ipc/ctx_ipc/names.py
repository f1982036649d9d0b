"""What users call each operation: the words of its command, joined by dots.

An operation's own name says which module holds it, and is what travels on the wire and waits in the inbox.
Where that is the command's name too, as with `note.add`, it needs no row here.
"""

from collections.abc import Mapping

from attrs import field, frozen


@frozen
class Meaning:
    operation: str
    # Arguments that the name itself gives.
    preset: Mapping[str, object] = field(factory=dict)


def _lifecycle(kind: str, **transitions: str) -> dict[str, Meaning]:
    transitions |= {word: word for word in ("verify", "reject", "archive", "restore")}
    return {f"{kind}.list": Meaning("memory.list", {"kind": kind})} | {
        f"{kind}.{word}": Meaning("memory.govern", {"kind": kind, "transition": transition})
        for word, transition in transitions.items()
    }


NAMES = {
    "activity": Meaning("activity.list"),
    "capture.status": Meaning("session.capture"),
    "checkpoint": Meaning("context.checkpoint"),
    "compile": Meaning("manifest.compile"),
    "deadend": Meaning("memory.deadend"),
    **_lifecycle("deadend", obsolete="retire"),
    "deadends": Meaning("memory.list", {"kind": "deadend"}),
    "decide": Meaning("decision.add"),
    "edit": Meaning("memory.edit"),
    "expand": Meaning("manifest.expand"),
    "feedback": Meaning("memory.feedback"),
    "feedback.helped": Meaning("memory.feedback", {"verdict": "helped"}),
    "feedback.use": Meaning("memory.use"),
    "feedback.wrong": Meaning("memory.feedback", {"verdict": "wrong"}),
    "forget": Meaning("forget.records"),
    "get": Meaning("search.get"),
    "history": Meaning("memory.history"),
    "import": Meaning("journal.import"),
    "kb.documents.show": Meaning("kb.show"),
    "kb.sources.create": Meaning("kb.create"),
    "knowledge": Meaning("memory.list", {"kind": "knowledge"}),
    **_lifecycle("knowledge", deprecate="retire", done="finish"),
    "knowledge.discover": Meaning("memory.discover"),
    "knowledge.merge": Meaning("memory.merge"),
    "learn": Meaning("memory.learn"),
    "memories": Meaning("memory.browse"),
    "mirror.status": Meaning("mirror.sync"),
    "orient": Meaning("context.orient"),
    "pack": Meaning("pack.compile"),
    "recall": Meaning("memory.recall"),
    "reconcile": Meaning("forget.reconcile"),
    "reindex": Meaning("project.reindex"),
    "remember": Meaning("memory.remember"),
    "restore": Meaning("journal.restore"),
    "resume": Meaning("context.resume"),
    "review": Meaning("review.list"),
    "save": Meaning("memory.remember"),
    "search": Meaning("search.query"),
    **{f"sessions.{w}": Meaning(f"session.{w}") for w in ("compact", "delete", "list", "show", "stats")},
    "sessions.restore": Meaning("pack.compile", {"scenario": "handoff"}),
    **{f"skills.{word}": Meaning(f"skill.{word}") for word in ("publish", "remove", "search")},
    "status": Meaning("project.status"),
    "timeline": Meaning("turn.timeline"),
    "why": Meaning("decision.why"),
}


def meaning_of(name: str) -> Meaning:
    return NAMES.get(name) or Meaning(name)


def resolved(name: str, arguments: Mapping[str, object]) -> tuple[str, dict[str, object]]:
    """The operation that a name stands for, and all of its arguments."""
    meaning = meaning_of(name)
    return meaning.operation, {**arguments, **meaning.preset}


def names_of(operation: str) -> list[str]:
    """The names besides the operation's own."""
    return [name for name, meaning in NAMES.items() if meaning.operation == operation]
