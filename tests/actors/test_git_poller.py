import shutil

import pytest
import trio

from ctx_actors import git_poller
from ctx_actors.mailbox import Latest, Mailbox
from ctx_runtime.model.activity import Head, HeadMoved
from ctx_runtime.workspace.head_tracker import HeadTracker
from scratch_repository import ScratchRepository


@pytest.fixture
def repo(tmp_path):
    return ScratchRepository.create(tmp_path / "repo", {"a.py": "a\n"})


async def test_each_worktree_of_the_set_reports_its_moves_and_not_its_first_sight(repo, tmp_path, nursery):
    linked = repo.add_worktree(tmp_path / "linked", "topic")
    start = repo.git("rev-parse", "HEAD")
    worktrees, sink = Latest(frozenset({repo.top, str(tmp_path)})), Mailbox(8)
    await nursery.start(git_poller.poll_git, worktrees, sink)
    with trio.fail_after(30):
        on_main = repo.commit()
        worktrees.set(worktrees.value | {linked.top})
        assert await sink.receive() == HeadMoved(
            repo.top, Head("main", start), Head("main", on_main), "commit"
        )
        on_topic = linked.commit()
        moved = HeadMoved(linked.top, Head("topic", start), Head("topic", on_topic), "commit")
        assert await sink.receive() == moved


def test_each_kind_of_move_is_named(repo):
    tracker = HeadTracker(repo.top)
    tracker.look()

    def cause_of(*arguments):
        repo.git(*arguments)
        moved = tracker.look()
        return moved and moved.cause

    assert cause_of("branch", "side") is None
    assert cause_of("commit", "--allow-empty", "-m", "merge: rebase (finish)") == "commit"
    assert cause_of("pack-refs", "--all") is None
    assert cause_of("switch", "side") == "branch"
    repo.commit({"b.py": "b\n"})
    assert tracker.look().cause == "commit"
    assert cause_of("rebase", "main") == "rebase"
    assert cause_of("switch", "main") == "branch"
    assert cause_of("merge", "--no-ff", "side") == "merge"
    repo.stop_in_a_rebase("topic")
    assert tracker.look().after.branch == "topic"
    assert cause_of("rebase", "--abort") == "rebase"


def test_a_repository_may_appear_later_and_a_deleted_worktree_is_no_move(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    tracker = HeadTracker(str(folder))
    assert tracker.look() is None
    ScratchRepository.create(folder)
    assert tracker.look() == HeadMoved(str(folder), Head(), Head("main"), "branch")
    shutil.rmtree(folder)
    assert tracker.look() is None
