import os
from datetime import UTC, datetime, timedelta

import pytest

from ctx_runtime.model.evidence import Drift
from ctx_runtime.workspace.drift import measure_drift
from ctx_runtime.workspace.git import read_head
from scratch_repository import ScratchRepository

RELATED = ["a.py", "b.py", "[id].py", "docs", "never.py"]
EARLIER = datetime.now(UTC) - timedelta(hours=1)


@pytest.fixture
def repo(tmp_path):
    return ScratchRepository.create(tmp_path, dict.fromkeys(["a.py", "b.py", "[id].py", "i.py"], "x\n"))


def drift(repo, since, saved_at=EARLIER, related=RELATED):
    return measure_drift(repo.top, read_head(repo.top).commit, since, saved_at, related)


def test_a_touch_or_other_line_ends_are_no_drift(repo):
    since = repo.commit()
    os.utime(repo.path / "a.py")
    repo.write({"b.py": "x\r\n"})
    assert not drift(repo, since).has_moved


def test_commits_are_counted_and_related_files_named_committed_or_not(repo):
    since = repo.commit()
    repo.commit({"a.py": "y\n", "i.py": "y\n"})
    repo.commit({"docs/x.md": ""})
    assert drift(repo, since) == Drift(since, 2, 0, ("a.py", "docs"))
    repo.write({"[id].py": "y\n"})
    (repo.path / "b.py").unlink()
    assert drift(repo, since).changed_files == ("a.py", "b.py", "[id].py", "docs")


def test_work_in_hand_at_the_checkpoint_is_no_drift(repo):
    since = repo.commit()
    repo.write({"a.py": "half done\n"})
    assert drift(repo, since, datetime.now(UTC) + timedelta(seconds=1)) == Drift(since)


def test_commits_left_behind_are_counted_apart(repo):
    since = repo.commit({"a.py": "y\n"})
    repo.git("reset", "--hard", "HEAD~")
    assert drift(repo, since) == Drift(since, 0, 1, ("a.py",))


def test_a_lost_commit_gives_no_count_and_an_unborn_branch_counts_from_the_time(repo):
    assert drift(repo, "1" * 40, related=[]) == Drift("1" * 40, None, None)
    assert drift(repo, None, related=[]) == drift(repo, "--output=x", related=[]) == Drift(None, 1, 0)


def test_a_project_below_the_top_level_sees_its_own_paths(repo):
    since = repo.commit({"app/a.py": "1", "app/b.py": "1"})
    repo.commit({"app/a.py": "2", "b.py": "2"})
    assert drift(ScratchRepository(repo.path / "app"), since).changed_files == ("a.py",)


def test_without_git_the_time_of_writing_decides(tmp_path):
    folder = ScratchRepository(tmp_path)
    folder.write({"a.py": ""})
    assert drift(folder, None) == Drift(changed_files=("a.py",))
