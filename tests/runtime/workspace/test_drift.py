from datetime import UTC, datetime

import pytest

from ctx_runtime.model.evidence import Drift
from ctx_runtime.workspace.drift import file_digests, measure_drift
from ctx_runtime.workspace.git import read_head
from scratch_repository import ScratchRepository

RELATED = ["a.py", "b.py", "[id].py", "docs", "new.py"]


@pytest.fixture
def repo(tmp_path):
    return ScratchRepository.create(tmp_path, dict.fromkeys(["a.py", "b.py", "[id].py", "i.py"], "x\n"))


def drift(repo, since, digests):
    head, saved_at = read_head(repo.top).commit, datetime(2020, 1, 1, tzinfo=UTC)
    return measure_drift(
        repo.top, head, since=since, saved_at=saved_at, related_files=RELATED, digests=digests
    )


def checkpoint(repo):
    return read_head(repo.top).commit, file_digests(repo.top, RELATED)


def test_work_in_hand_a_touch_and_other_line_ends_are_no_drift(repo):
    repo.write({"a.py": "half done\n"})
    saved = checkpoint(repo)
    repo.write({"a.py": "half done\n", "b.py": "x\r\n"})
    assert drift(repo, *saved) == Drift(saved[0])


def test_commits_are_counted_and_related_files_named_committed_or_not(repo):
    saved = checkpoint(repo)
    repo.commit({"a.py": "y\n", "i.py": "y\n"})
    repo.commit({"docs/x.md": ""})
    assert drift(repo, *saved) == Drift(saved[0], 2, 0, ("a.py", "docs"))
    repo.write({"[id].py": "y\n", "new.py": ""})
    (repo.path / "b.py").unlink()
    assert drift(repo, *saved).changed_files == tuple(RELATED)


def test_without_digests_the_commits_judge_and_those_left_behind_are_counted_apart(repo):
    since = repo.commit({"a.py": "y\n", "i.py": "y\n"})
    repo.git("reset", "--hard", "HEAD~")
    assert drift(repo, since, {}) == Drift(since, 0, 1, ("a.py",))


def test_a_lost_commit_gives_no_count_and_an_unborn_branch_counts_from_the_time(repo):
    assert drift(repo, "1" * 40, {}) == Drift("1" * 40, None, None)
    assert drift(repo, None, {}) == drift(repo, "not-a-commit", {}) == Drift(None, 1, 0)


def test_a_project_below_the_top_level_sees_its_own_paths(repo):
    since = repo.commit({"app/a.py": "1", "app/b.py": "1"})
    repo.commit({"app/a.py": "2", "b.py": "2"})
    assert drift(ScratchRepository(repo.path / "app"), since, {}).changed_files == ("a.py",)
