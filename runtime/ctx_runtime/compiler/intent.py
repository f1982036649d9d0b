"""Work out the intent of a request (its query and scenario), and each section's priority under it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from attrs import field, frozen

from ctx_runtime.compiler.manifest import Anchor, Intent, RequestedBudget, Scenario, Section, Signal, Trigger
from ctx_runtime.model.activity import PROMPT_SEEN
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context
from ctx_runtime.model.convert import Strict
from ctx_runtime.model.identity import path_id
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.frame import HISTORY
from ctx_runtime.workspace.path_rules import PathRules


class SectionSpec(NamedTuple):
    # In `Manifest.sections`.
    key: str
    priority: int
    heading: str


SECTIONS: dict[Section, SectionSpec] = {
    "summary": SectionSpec("summary", 100, "## Task"),
    "pending": SectionSpec("pending", 95, "## Pending"),
    "risk": SectionSpec("risk", 94, "## Risks"),
    "decision": SectionSpec("decision", 92, "## Decisions"),
    "note": SectionSpec("notes", 85, "## Open notes"),
    "knowledge": SectionSpec("knowledge", 75, "## Knowledge"),
    "deadend": SectionSpec("deadends", 73, "## Deadends (tried, and failed)"),
    "activity": SectionSpec("activity", 70, "## Recently changed files"),
}
# With those that only the Context Pack or a hook gives.
ALL_SECTIONS: dict[Section, SectionSpec] = SECTIONS | {
    "pin": SectionSpec("pins", 99, "## Pinned"),
    "turn": SectionSpec("turns", 90, "## Recent turns"),
    "earlier": SectionSpec("earlier", 80, "## Earlier in the conversation"),
    "file": SectionSpec("files", 72, "## Files in play"),
    "search": SectionSpec("search", 71, "## Latest search"),
    "handoff": SectionSpec("handoff", 96, f"## Where this branch stands ({HISTORY})"),
    "history": SectionSpec("history", 65, f"## From earlier conversations ({HISTORY})"),
    "document": SectionSpec("documents", 60, "## From the knowledge base"),
    "profile": SectionSpec("profile", 92, "## About the user"),
}

# The priorities that a scenario overrides, by section or by field.
_SHIFTS: dict[Scenario, dict[str, int]] = {
    "debugging": {"lastError": 102, "deadend": 101},
    "handoff": {"pending": 102, "decision": 101},
    "implementation": {"decision": 96, "knowledge": 90},
    "verification": {"risk": 97, "activity": 86},
    "exploration": {"knowledge": 97, "deadend": 93},
}

_CUES: dict[Scenario, str] = {
    "debugging": r"\b(debug\w*|bugs?|\w*error\w*|\w*exception|fail\w*|crash\w*|traceback|broken)\b"
    "|报错|错误|失败|调试",
    "handoff": r"\b(hand ?-?(off|over)|wrap up)\b|交接",
    "verification": r"\b(verif\w+|validat\w+|tests?|testing|review)\b|验证|测试",
    "resume": r"\b(resume|continue|pick up)\b|继续|恢复",
    "implementation": r"\b(implement\w*|build|add|refactor\w*|write)\b|实现|开发|重构",
    "exploration": r"\b(explor\w+|explain|understand|investigate|how does)\b|了解|探索",
}


@frozen(kw_only=True)
class Orient(Strict):
    context_id: str | None = None
    query: str | None = field(default=None, validator=not_blank)
    scope: str | None = None
    max_chars: int = field(default=4000, validator=not_negative)
    knowledge_limit: int = field(default=10, validator=not_negative)
    deadend_limit: int = field(default=10, validator=not_negative)
    note_limit: int = field(default=20, validator=not_negative)

    def warnings(self) -> Iterator[str]:
        if self.scope and not self.query:
            yield "`scope` has no effect without `query`"


@frozen(kw_only=True)
class Compile(Orient):
    scenario: Scenario | None = None
    paths: tuple[str, ...] = ()
    activity_limit: int = field(default=20, validator=not_negative)
    trigger: Trigger = "manual"
    adapter: str = "generic"
    session_id: str | None = None
    event_id: str | None = None

    def warnings(self) -> Iterator[str]:
        """None: a missing query is inferred, so the scope applies."""
        yield from ()


def priority(scenario: Scenario, section: Section, field_name: str) -> int:
    shifts = _SHIFTS.get(scenario, {})
    return shifts.get(field_name, shifts.get(section, ALL_SECTIONS[section].priority))


def anchor_of(root: str, worktree_id: str | None, branch: str | None, commit: str | None) -> Anchor:
    return Anchor(root, worktree_id or path_id(root), branch, branch and f"refs/heads/{branch}", commit)


def intent_of(store: Reader, caller: Caller, request: Compile, context: Context | None) -> Intent:
    signals = _query_signal(store, caller, request, context)
    query = signals[0].value if signals else None
    if request.scenario:
        signals.append(Signal("scenario", request.scenario, "explicit", 1))
    guesses = (name for name, cue in _CUES.items() if query and re.search(cue, query[:2000].lower()))
    return Intent(
        trigger=request.trigger,
        query=query,
        normalized_terms=tuple(dict.fromkeys((query or "").lower().split()))[:64],
        scenario=request.scenario or next(guesses, "unknown"),
        scope=request.scope or None,
        paths=PathRules(caller.worktree).admit(request.paths, caller.cwd).kept,
        context_id=context.id if context else request.context_id,
        anchor=anchor_of(store.root, path_id(caller.worktree), caller.branch, caller.commit),
        signals=tuple(signals),
        requested_sections=tuple(SECTIONS),
        budget=RequestedBudget(total=request.max_chars),
        adapter=request.adapter,
        session_id=request.session_id,
        event_id=request.event_id,
    )


def _query_signal(store: Reader, caller: Caller, request: Compile, context: Context | None) -> list[Signal]:
    """Choose the query: the explicit one, else the last prompt (it counts as activity), else the title."""
    if request.query:
        return [Signal("query", request.query.strip(), "explicit", 1)]
    for prompt in store.activity(PROMPT_SEEN, path_id(caller.worktree), limit=min(request.activity_limit, 1)):
        if prompt.body.get("intent"):
            return [Signal("prompt", prompt.body["intent"], "inferred", 0.7)]
    return [Signal("context-title", context.title, "inferred", 0.5)] if context else []
