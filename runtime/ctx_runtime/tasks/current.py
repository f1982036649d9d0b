"""Decide which Context (task) a caller is working on.

A project can have several tasks at once, on different branches, in different worktrees, or in two
conversations on one branch. Taking the newest would hand one conversation another's task. So the choice is,
in order:

1. the Context that the request names;
2. the active Context that a `Focus` record binds to this conversation, and then to this branch;
3. the newest active one on this branch, preferring this worktree;
4. the newest active one on any branch.

With no active Context, steps 3 and 4 are repeated for those with the status `stable`. One from another branch
may be shown on request, labelled as such, but no hook gives it and no checkpoint continues it unnamed.

A Context whose branch was merged or deleted has ended, and is passed over unless it is named or is this
conversation's. That is read from Git each time and never stored, so restoring the branch restores the task.
"""

from collections.abc import Iterator
from typing import Literal

from attrs import evolve, frozen

from ctx_runtime.base.clock import epoch_ms
from ctx_runtime.base.settings import IDLE_TASK_DAYS
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context, Focus
from ctx_runtime.model.conversation import conversation_id
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.identity import content_hash, path_id
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.workspace.branches import ending_of, former_names

Selection = Literal["v1", "requested-context", "exact-worktree-ref", "legacy-ref-branch"]
_DAY_MS = 86_400_000
# Asking Git whether a task has ended takes a process, so only the newest of other branches are considered.
_MOST_OTHERS = 20


@frozen
class Current:
    context: Context
    selection: Selection
    # False when the caller has no task of its own, and this is the newest from another branch.
    is_own: bool = True
    # Nobody has saved or reopened it for long, and this conversation has not worked on it.
    is_idle: bool = False


def current_context(store: Reader, caller: Caller, context_id: str | None = None) -> Current | None:
    """Choose the caller's Context, by the order in the module's docstring. None if there is none."""
    if context_id:
        asked = store.find(Context, context_id)
        return Current(asked, "requested-context") if asked else None
    return next(_choices(store, caller, with_others=True), None)


def own_current(store: Reader, caller: Caller) -> Current | None:
    """The same, but never that of another branch."""
    return next(_choices(store, caller, with_others=False), None)


def own_context(store: Reader, caller: Caller) -> Context | None:
    """The Context that a checkpoint with no id continues: the caller's own, if it is active."""
    current = own_current(store, caller)
    return current.context if current and current.context.status == "active" else None


def working_context(store: Reader, caller: Caller) -> Context | None:
    """The Context that a hook takes the conversation to be working on: its own, unless that is idle."""
    current = own_current(store, caller)
    return current.context if current and current.context.status == "active" and not current.is_idle else None


def is_idle(store: Reader, caller: Caller, context: Context) -> bool:
    days = store.settings[IDLE_TASK_DAYS]
    touched = max(epoch_ms(at) for at in (context.updated_at, context.last_used_at) if at)
    return 0 < days < (epoch_ms(caller.now) - touched) / _DAY_MS


def _choices(store: Reader, caller: Caller, *, with_others: bool) -> Iterator[Current]:
    if bound := _focused(store, conversation_focus(caller)):
        yield Current(bound, "requested-context")
    if (chosen := _focused(store, branch_focus(store, caller))) and not ending_of(caller.worktree, chosen):
        yield Current(chosen, "requested-context", is_idle=is_idle(store, caller, chosen))
    for status in ("active", "stable"):
        for current in _by_branch(store, caller, status, with_others):
            yield evolve(current, is_idle=is_idle(store, caller, current.context))


def _by_branch(store: Reader, caller: Caller, status: str, with_others: bool) -> Iterator[Current]:
    here = linked_worktree_id(store, caller)
    on_branch: list[Context] = []
    elsewhere: list[Context] = []
    for context in store.records(Context, status=status, newest_first=True):
        if context.branch != caller.branch:
            elsewhere.append(context)
        elif context.worktree_id != here:
            on_branch.append(context)
        elif not ending_of(caller.worktree, context):
            yield Current(context, "exact-worktree-ref")
    # Two detached worktrees are on no branch, so not on the same one.
    if with_others or caller.branch:
        for context in on_branch:
            if not ending_of(caller.worktree, context):
                yield Current(context, "legacy-ref-branch", is_own=caller.branch is not None)
    former = former_names(caller.worktree, caller.branch, caller.commit) if elsewhere else []
    yield from (Current(context, "legacy-ref-branch") for context in elsewhere if context.branch in former)
    # Outside Git there are no branches to keep tasks apart.
    is_own = caller.branch is None and caller.commit is None
    for context in elsewhere[:_MOST_OTHERS] if with_others or is_own else ():
        if not ending_of(caller.worktree, context):
            yield Current(context, "v1", is_own=is_own)


def _focused(store: Reader, focus_id: str | None) -> Context | None:
    focus = store.find(Focus, focus_id) if focus_id else None
    context = store.find(Context, focus.context_id) if focus else None
    return context if context and context.status == "active" else None


def linked_worktree_id(store: Reader, caller: Caller) -> str | None:
    return None if caller.worktree == store.root else path_id(caller.worktree)


def conversation_focus(caller: Caller) -> str | None:
    return conversation_id(caller.session) if caller.session else None


def branch_focus(store: Reader, caller: Caller) -> str:
    return f"branch-{content_hash([linked_worktree_id(store, caller), caller.branch])[:20]}"


def focus_on(store: Reader, caller: Caller, context_id: str, focus_id: str | None) -> list[Event]:
    """The event, if one is needed, that binds a conversation or a branch to a Context."""
    if focus_id is None:
        return []
    focus = store.find(Focus, focus_id)
    if focus is None:
        return [
            stored("moved", Focus(focus_id=focus_id, context_id=context_id, updated_at=caller.now).sealed())
        ]
    if focus.context_id == context_id:
        return []
    return [stored("moved", focus.revised(context_id=context_id, updated_at=caller.now))]
