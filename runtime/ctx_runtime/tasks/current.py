"""Decide which Context (task) a caller is working on.

A project can have several tasks at once, on different branches, in different worktrees, or in two
conversations on one branch. Taking the newest would hand one conversation another's task. So the choice is,
in order:

1. the Context that the request names;
2. the active Context that a `Focus` record binds to this conversation, and then to this branch;
3. the newest active one on this branch, preferring this worktree;
4. the newest active one on any branch.

With no active Context, steps 3 and 4 are repeated for those with the status `stable`. One from another branch
may be shown, labelled as such, but a checkpoint that names no Context never continues it.
"""

from typing import Literal

from attrs import frozen

from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context, Focus
from ctx_runtime.model.conversation import conversation_id
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.identity import content_hash, path_id
from ctx_runtime.store.index.reader import Reader

Selection = Literal["v1", "requested-context", "exact-worktree-ref", "legacy-ref-branch"]


@frozen
class Current:
    context: Context
    selection: Selection
    # False when the caller has no task of its own, and this is the newest from another branch.
    is_own: bool = True


def current_context(store: Reader, caller: Caller, context_id: str | None = None) -> Current | None:
    """Choose the caller's Context, by the order in the module's docstring. None if there is none."""
    if context_id:
        asked = store.find(Context, context_id)
        return Current(asked, "requested-context") if asked else None
    for focus_id in filter(None, (conversation_focus(caller), branch_focus(store, caller))):
        focus = store.find(Focus, focus_id)
        if focus and (chosen := store.find(Context, focus.context_id)) and chosen.status == "active":
            return Current(chosen, "requested-context")
    here = linked_worktree_id(store, caller)
    for status in ("active", "stable"):
        on_branch = elsewhere = None
        for context in store.records(Context, status=status, newest_first=True):
            if context.branch != caller.branch:
                elsewhere = elsewhere or context
            elif context.worktree_id == here:
                return Current(context, "exact-worktree-ref")
            else:
                on_branch = on_branch or context
        if on_branch:
            # Two detached worktrees are on no branch, so not on the same one.
            return Current(on_branch, "legacy-ref-branch", is_own=caller.branch is not None)
        if elsewhere:
            # Outside Git there are no branches to keep tasks apart.
            return Current(elsewhere, "v1", is_own=caller.branch is None and caller.commit is None)
    return None


def own_context(store: Reader, caller: Caller) -> Context | None:
    """The Context that a checkpoint with no id continues: the current one, if active and the caller's own."""
    current = current_context(store, caller)
    return current.context if current and current.is_own and current.context.status == "active" else None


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
