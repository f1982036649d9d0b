"""Turn a request to remember something into a draft Memory, save it, and shape the reply."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from attrs import field, frozen

from ctx_runtime.base.clock import timestamp
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.labels import SCOPES, spelled
from ctx_runtime.memory.policy import notice_of_rules
from ctx_runtime.memory.save import save_memory
from ctx_runtime.model import triggers
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Strict
from ctx_runtime.model.identity import new_id
from ctx_runtime.model.kinds import DEADEND, KNOWLEDGE
from ctx_runtime.model.memory import (
    DETACHED,
    NARROW_SCOPES,
    USER_SCOPES,
    Applicability,
    BranchMode,
    Deadend,
    Knowledge,
    Memory,
)
from ctx_runtime.model.provenance import Sensitivity
from ctx_runtime.model.record import not_blank
from ctx_runtime.operations.arguments import named_source, notice_of_ignored
from ctx_runtime.operations.id_prefixes import RECORD_ID
from ctx_runtime.operations.table import HandlerResult
from ctx_runtime.store.home import is_user_store
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.user_store import unfiltered_anywhere
from ctx_runtime.text.typed_times import Now, minute_warnings, read_time
from ctx_runtime.workspace.evidence import Evidence
from ctx_runtime.workspace.path_rules import PathRules


@frozen(kw_only=True)
class NewMemory(Strict):
    # Default: `project`, unless what it supersedes or rests on has a narrower scope.
    scope: str | None = field(default=None, validator=not_blank)
    context_id: str | None = None
    snapshot_id: str | None = None
    evidence: tuple[str, ...] = ()
    branch_mode: BranchMode = "global"
    paths: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()
    triggers: tuple[str, ...] = ()
    expires: str | None = None
    supersedes: tuple[str, ...] = field(default=(), metadata=RECORD_ID)
    rests_on: tuple[str, ...] = field(default=(), metadata=RECORD_ID)
    source: Literal["user", "agent", "model", "tool", "web"] | None = None
    sensitivity: Sensitivity | None = None

    def warnings(self) -> Iterator[str]:
        yield from minute_warnings(self.expires)


@frozen(kw_only=True)
class ScopedMemory(NewMemory):
    """A request whose scope restricts who sees the Memory. In a plain `NewMemory` it is only a label."""

    scope_id: str | None = field(default=None, validator=not_blank)
    title: str | None = None


def save_knowledge(
    store: Reader, caller: Caller, request: NewMemory, statement: str, *, verified: bool, **own: Any
) -> HandlerResult[Memory]:
    own |= {
        "knowledge_id": new_id(KNOWLEDGE.prefix, caller.now),
        "statement": statement.strip(),
        "source_context_ids": (request.context_id,) if request.context_id else (),
        "source_snapshot_ids": (request.snapshot_id,) if request.snapshot_id else (),
        "supporting_evidence": anchored(caller, request.evidence),
    }
    return _save(store, caller, request, Knowledge, own, verified)


def save_deadend(
    store: Reader,
    caller: Caller,
    request: NewMemory,
    attempt: str,
    reason: str,
    *,
    verified: bool,
    **own: Any,
) -> HandlerResult[Memory]:
    own |= {
        "deadend_id": new_id(DEADEND.prefix, caller.now),
        "attempt": attempt.strip(),
        "reason": reason.strip(),
        "source_context_id": request.context_id or None,
        "source_snapshot_id": request.snapshot_id or None,
        "observed_evidence": anchored(caller, request.evidence),
    }
    return _save(store, caller, request, Deadend, own, verified)


def cleaned(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, items))))


def checked_triggers(typed: Iterable[str]) -> tuple[str, ...]:
    return cleaned(map(triggers.checked, cleaned(typed)))


def anchored(caller: Caller, typed: Iterable[str]) -> tuple[str, ...]:
    """Make evidence paths relative to the worktree, since the Memory may be verified from another folder."""
    entries = tuple(filter(None, map(str.strip, typed)))
    if caller.cwd == caller.worktree:
        return entries

    evidence = Evidence(caller.worktree)
    return tuple(evidence.anchored(entry, caller.cwd) for entry in entries)


def expiry(typed: str | None, now: Now) -> str | None:
    """Parse an expiry: a duration from now, or a time. A date with no time lasts to the end of that day."""
    if typed is None or typed.strip().lower() in ("", "never"):
        return None
    return timestamp(read_time(typed, now, ahead=True).last)


def scope_of(store: Reader, caller: Caller, scope: str, scope_id: str | None) -> tuple[str, str | None]:
    """Validate a scope for this store and return it with its id, by default the caller's session or agent."""
    scope = spelled(scope, SCOPES)
    if (scope in USER_SCOPES) != is_user_store(store.root):
        where = "the user's store" if scope in USER_SCOPES else "a project"
        raise InvalidRequest(
            f"Memory with the scope {scope!r} lives in {where}, and none moves there; save a new one"
        )
    if scope not in NARROW_SCOPES:
        if scope_id:
            raise InvalidRequest("--scope-id goes with --scope turn, session or agent")
        return scope, None
    if not (scope_id := scope_id or {"session": caller.session, "agent": caller.host}.get(scope)):
        raise InvalidRequest(f"say which {scope} this is for, with --scope-id")
    return scope, scope_id.strip()


def _save(
    store: Reader, caller: Caller, request: NewMemory, cls: type[Memory], own: dict[str, Any], verified: bool
) -> HandlerResult[Memory]:
    scope, scope_id = _scope(store, caller, request)
    exact = request.branch_mode == "exact"
    if is_user_store(store.root) and (exact or request.paths or request.context_id):
        raise InvalidRequest(f"{scope} Memory holds in every project, so it has no branch, paths or Context")
    named_source(store, request.context_id, request.snapshot_id)
    paths = PathRules(caller.worktree).admit(request.paths, caller.cwd)
    draft = cls(
        scope=scope,
        scope_id=scope_id,
        title=(request.title or "").strip() or None if isinstance(request, ScopedMemory) else None,
        tags=cleaned(request.tags),
        cues=cleaned(request.cues),
        triggers=checked_triggers(request.triggers),
        expires_at=expiry(request.expires, caller.local_now),
        supersedes=cleaned(request.supersedes),
        rests_on=cleaned(request.rests_on),
        source=request.source or "unknown",
        sensitivity=request.sensitivity,
        applicability=Applicability(
            branch_mode=request.branch_mode,
            branches=(caller.branch or DETACHED,) if exact else (),
            paths=paths.kept,
            source_commit=caller.commit if exact else None,
        ),
        created_at=caller.now,
        updated_at=caller.now,
        **own,
    )
    saved = save_memory(store, caller, draft, verified=verified)
    # The reinforced record may be secret, and hold more than the caller has just written.
    is_new = saved.outcome == "created"
    shown = saved.memory if is_new else Memories(store, caller, scope_id=scope_id).redacted(saved.memory)
    rules = notice_of_rules(Memories(store, caller), shown)
    return HandlerResult(shown, saved.events, saved.notices | rules | notice_of_ignored(paths))


def _scope(store: Reader, caller: Caller, request: NewMemory) -> tuple[str, str | None]:
    """The scope asked for. If none is, it is inherited from what the Memory supersedes or rests on."""
    scope_id = request.scope_id if isinstance(request, ScopedMemory) else None
    if request.scope is None and scope_id is None:
        replaced = list(filter(None, map(store.unfiltered_memory, cleaned(request.supersedes))))
        premises = filter(None, (unfiltered_anywhere(store, key) for key in cleaned(request.rests_on)))
        for origin in (*(m for m in (*replaced, *premises) if m.scope_id), *replaced):
            return origin.scope, origin.scope_id
    if not isinstance(request, ScopedMemory):
        return spelled(request.scope or "project", ["project"]), None
    return scope_of(store, caller, request.scope or "project", scope_id)
