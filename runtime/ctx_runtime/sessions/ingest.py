"""Convert turns from a hook or a transcript into events. Capture and import both come through here.

The same turn can arrive many times: a hook fires twice, a transcript is imported again, or a captured
conversation is imported later. So a turn's id is never random. It is a hash of the session and of:

1. for an import, the transcript's own id for the turn;
2. for a capture, the host's id and a digest of the content, since a prompt and its answer share one id;
3. with no id, the previous captured turn (or else the minute) and the digest.

A known or forgotten id is skipped, so importing cannot bring back a deleted turn. The one update allowed is
that a pending tool call gets its result. An import also skips a turn that is stored or was erased under
another id: one that a hook captured, or that a fork copied from its parent.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Literal

from attrs import asdict, evolve, frozen

from ctx_runtime.base import clock
from ctx_runtime.base.settings import COMPACT_AFTER
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.events import Event
from ctx_runtime.model.turn import TURN_RECORDED, RawTurn, Turn, turn_id_of
from ctx_runtime.sessions import compaction
from ctx_runtime.sessions.events import beginnings
from ctx_runtime.sessions.redaction import cleaned
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.workspace.layout import linked_worktrees, locate
from ctx_runtime.workspace.path_rules import PathRules

Origin = Literal["capture", "import"]


@frozen
class IngestCounts:
    recorded: int
    # Stored already, or deleted since.
    known: int


def ingest(
    store: Reader, caller: Caller, offered: Sequence[RawTurn], origin: Origin
) -> tuple[IngestCounts, list[Event]]:
    turns, kept = Turns(store), storable(caller, offered)
    fresh: dict[str, Turn] = {}
    copies: set[int | None] = set()
    deleted_until = cache(turns.ended_and_gone)
    for said in kept:
        last = turns.latest(said.session) if origin == "capture" and not said.source_id else []
        # With no id to go by, a hook that fired twice shows as the same turn twice in a row.
        if last and (last[0].digest, last[0].text) == (said.digest, said.text):
            continue
        turn = _turn(said, origin, last[0].turn_id if last else "")
        earlier = fresh.get(turn.turn_id) or turns.find(turn.turn_id)
        if earlier is None and origin == "capture" and turn.tool and said.source_id:
            # The background import may have read the call while it ran.
            earlier = turns.find(turn_id_of(said.session, said.source_id))
        if earlier:
            if earlier.outcome == "pending" != turn.outcome:
                fresh[earlier.turn_id] = evolve(turn, turn_id=earlier.turn_id)
        elif not store.is_forgotten(turn.turn_id) and (
            origin == "capture" or (turn.at > deleted_until(turn.session) and _is_new(turns, turn, copies))
        ):
            fresh[turn.turn_id] = turn
    events = [Event("turns", TURN_RECORDED, turn.turn_id, {"turn": to_json(turn)}) for turn in fresh.values()]
    events += beginnings(store, list(fresh.values()))
    events += _compactions(turns, list(fresh.values()), store.settings[COMPACT_AFTER])
    return IngestCounts(len(fresh), len(kept) - len(fresh)), events


def storable(caller: Caller, offered: Sequence[RawTurn]) -> list[RawTurn]:
    """Redact turns before they reach the disk. A client also does it before it writes to the inbox."""
    kept = list(filter(None, map(cleaned, offered)))
    if not any(said.paths for said in kept):
        return kept
    # An imported conversation may have been held in any worktree. One can lie inside another.
    root = locate(caller.worktree).layout.root
    worktrees = sorted({caller.worktree, root, *linked_worktrees(root)}, key=len, reverse=True)
    rules = {worktree: PathRules(worktree) for worktree in worktrees}

    @cache
    def admitted(paths: tuple[str, ...]) -> tuple[tuple[str, ...], list[str]]:
        worktree = next((w for w in worktrees if paths[0].startswith(w + os.sep)), caller.worktree)
        found = rules[worktree].admit(paths, caller.cwd)
        return found.kept, [p for p in found.ignored if rules[worktree].relative(p, caller.cwd) is not None]

    return [_with_admitted_paths(said, *admitted(said.paths)) if said.paths else said for said in kept]


def _is_new(turns: Turns, turn: Turn, copies: set[int | None]) -> bool:
    """Whether an imported turn is neither stored under another id nor erased. Adds it to `copies`."""
    key = turn.copy_key
    if key is not None and (key in copies or turns.has_copy(key)):
        return False
    copies.add(key)
    return not (turns.was_captured(turn) or turns.is_barred(turn))


def _turn(said: RawTurn, origin: Origin, previous: str) -> Turn:
    at = clock.timestamp(clock.parse_time(said.at))
    # Two hooks that run at once see the same previous turn, and so agree on an id.
    source_id = said.source_id or f"after-{previous or at[:16]}/{said.digest}"
    # A host gives a prompt and all that follows it one id, so what was said is part of the identity.
    identity = f"{source_id}/{said.digest}" if origin == "capture" else source_id
    given: Json = asdict(said, recurse=False) | {"at": at, "source_id": source_id}
    return Turn(**given, turn_id=turn_id_of(said.session, identity), origin=origin)


def _with_admitted_paths(said: RawTurn, kept: tuple[str, ...], refused: list[str]) -> RawTurn:
    """Of a file that the project's rules keep out, such as `.env`, only the name is kept."""
    if refused:
        return evolve(said, paths=kept, call=" ".join(refused), text="", omitted_chars=said.size)
    return evolve(said, paths=kept)


def _compactions(turns: Turns, arriving: list[Turn], threshold: int) -> list[Event]:
    by_session = defaultdict(list)
    for turn in arriving:
        by_session[turn.session].append(turn)
    threshold = min(threshold, 2**31)
    return [
        event
        for session, new in by_session.items()
        if 0 < threshold < turns.count_recent(session, threshold) + len(new)
        for event in compaction.plan(turns, session, min(compaction.KEPT_TURNS, threshold // 2), new).events
    ]
