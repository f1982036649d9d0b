"""Choose the one-line hint, if any, that a hook adds: to save, to orient, or to record a lesson.

A hint that comes often is ignored. So, except for a handoff, a word in the prompt is not enough: there must
be unsaved work, repeated failures or a task not yet shown. Each hint has a key, and the injection log lets a
conversation have each key once.
"""

from collections.abc import Iterator
from itertools import takewhile

from attrs import frozen

from ctx_runtime.base.clock import parse_time
from ctx_runtime.compiler.injection_log import InjectionLog, work_since
from ctx_runtime.compiler.intent import Compile, intent_of
from ctx_runtime.model.activity import FILES_CHANGED
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context
from ctx_runtime.model.identity import path_id
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.workspace.drift import measure_drift

COMMITS_DUE = 3
EDITS_DUE = 10
# With no task saved at all, there is more to lose.
FIRST_EDITS_DUE = 3
FAILURES_DUE = 3
_FILE_EVENTS_READ = 50


@frozen
class Hint:
    key: str
    line: str


def due_hint(
    store: Reader, caller: Caller, log: InjectionLog, context: Context | None, prompt: str
) -> Hint | None:
    """The first hint not yet given. Without an injection log it would repeat, so then there is none."""
    if log.conversation is None:
        return None
    hints = _hints(store, caller, log, context, prompt)
    return next((hint for hint in hints if hint.key not in log.hints), None)


def checkpoint_command(context: Context | None) -> str:
    """It names the Context, because not every host tells a command which conversation runs it."""
    which = f"--context {context.id}" if context else '--title "..."'
    return f'`ctx checkpoint {which} --progress "..." --pending "..."`'


def _hints(
    store: Reader, caller: Caller, log: InjectionLog, context: Context | None, prompt: str
) -> Iterator[Hint]:
    scenario = intent_of(store, caller, Compile(query=prompt.strip() or None), context).scenario
    saved = context.current_snapshot_id if context else None
    save = checkpoint_command(context)
    work = work_since(store, log.conversation or "", context.updated_at if context else "")
    if scenario == "handoff":
        yield Hint(f"hand-off:{saved}", f"before you hand off, save where things stand: {save}.")
    if context is None:
        if work["edit"] >= FIRST_EDITS_DUE:
            yield Hint("plan", f"this work has no saved task yet; name it and its plan: {save}.")
    else:
        commits = _commits_since(caller, context)
        edits = max(work["edit"], _files_since(store, caller, context))
        # It comes again only when the unsaved work has doubled.
        if level := max(commits // COMMITS_DUE, edits // EDITS_DUE).bit_length():
            unsaved = f"{commits} commits" if commits >= COMMITS_DUE else f"{edits} edits"
            yield Hint(
                f"implement:{saved}:{level}", f"{unsaved} since the last checkpoint; save them: {save}."
            )
        if scenario == "resume" and not log.oriented:
            yield Hint("orient", "there is a saved task here; `ctx orient --format text` gives it.")
    if scenario == "verification" and work["failure"] >= FAILURES_DUE:
        yield Hint(
            "verify",
            "once this is verified, keep what failed with `ctx deadend` and the fix with `ctx learn`.",
        )


def _commits_since(caller: Caller, context: Context) -> int:
    if caller.commit == context.commit or caller.branch != context.branch:
        return 0
    saved_at = parse_time(context.updated_at)
    return measure_drift(caller.worktree, caller.commit, context.commit, saved_at, ()).commits_ahead or 0


def _files_since(store: Reader, caller: Caller, context: Context) -> int:
    events = store.activity(FILES_CHANGED, path_id(caller.worktree), limit=_FILE_EVENTS_READ)
    later = takewhile(lambda event: event.at > context.updated_at, events)
    return len({path for event in later for path in event.body["paths"]})
