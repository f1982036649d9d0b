"""The actor that reports each change of branch or commit in the worktrees that are in use."""

import trio

from ctx_actors.mailbox import Latest, Mailbox
from ctx_runtime.model.activity import HeadMoved, Observation
from ctx_runtime.workspace.head_tracker import HeadTracker

POLL_SECONDS = 1.0


async def poll_git(
    worktrees: Latest[frozenset[str]],
    sink: Mailbox[Observation],
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Started means that the first worktrees have been seen. Errors go to the supervisor."""
    wanted = worktrees.value
    trackers = {worktree: HeadTracker(worktree) for worktree in wanted}
    await trio.to_thread.run_sync(_poll, trackers)
    task_status.started()
    while True:
        with trio.move_on_after(POLL_SECONDS):
            wanted = await worktrees.differs_from(wanted)
            trackers = {worktree: trackers.get(worktree) or HeadTracker(worktree) for worktree in wanted}
        for move in await trio.to_thread.run_sync(_poll, trackers):
            await sink.send(move)


def _poll(trackers: dict[str, HeadTracker]) -> list[HeadMoved]:
    return [move for tracker in trackers.values() if (move := tracker.look())]
