import pytest

from ctx_runtime.model.activity import Head
from ctx_runtime.workspace.git import list_from_git, read_head, run_git
from scratch_repository import ScratchRepository


@pytest.fixture
def repo(tmp_path):
    return ScratchRepository.create(tmp_path / "repo", {"src/a.py": "a\n"})


def commit_of(repo):
    return repo.git("rev-parse", "HEAD")


def test_no_git_and_a_missing_folder_have_no_head(tmp_path):
    assert read_head(str(tmp_path)) == read_head(str(tmp_path / "gone")) == Head()


def test_an_unborn_branch_has_a_name_and_no_commit(tmp_path):
    assert read_head(ScratchRepository.create(tmp_path).top) == Head("main", None)


def test_loose_and_packed_refs_are_read_without_the_git_program(repo, monkeypatch):
    repo.git("branch", "功能/x-2")
    repo.git("switch", "-c", "功能/x")
    expected = Head("功能/x", repo.commit())
    for _ in ("loose", "packed"):
        with monkeypatch.context() as patch:
            patch.setenv("PATH", "")
            assert read_head(repo.top) == read_head(str(repo.path / "src")) == expected
            assert run_git(repo.top, "version") is None
        repo.git("pack-refs", "--all")


def test_a_detached_head_has_no_branch(repo):
    repo.git("switch", "--detach")
    assert read_head(repo.top) == Head(None, commit_of(repo))


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_a_rebase_in_progress_keeps_its_branch(repo, backend):
    repo.stop_in_a_rebase("topic", backend)
    assert repo.git("branch", "--show-current") == ""
    assert read_head(repo.top) == Head("topic", commit_of(repo))


def test_a_linked_worktree_a_submodule_and_a_shallow_clone_each_have_their_own_head(repo, tmp_path):
    linked = repo.add_worktree(tmp_path / "linked", "topic")
    on_topic = linked.commit()
    library = ScratchRepository.create(tmp_path / "library", {"b.py": "b\n"})
    repo.git("submodule", "add", library.top, "vendor/library")
    repo.git("clone", "--depth=1", linked.path.as_uri(), tmp_path / "shallow")
    assert read_head(linked.top) == read_head(str(tmp_path / "shallow")) == Head("topic", on_topic)
    assert read_head(str(repo.path / "vendor/library")) == Head("main", commit_of(library))


def test_a_reftable_repository_is_answered_by_git(tmp_path):
    repo = ScratchRepository(tmp_path)
    repo.git("init", "-b", "main", "--ref-format=reftable", check=False)
    if not (tmp_path / ".git/reftable").exists():
        pytest.skip("reftable needs Git 2.45")
    assert read_head(repo.top) == Head("main", None)
    commit = repo.commit()
    assert read_head(repo.top) == Head("main", commit)
    repo.git("switch", "--detach")
    assert read_head(repo.top) == Head(None, commit)


@pytest.mark.parametrize("damage", [b"", b"\xff\x00junk", b"ref: ../../config", b"ref: refs/\x00"])
def test_a_damaged_head_is_no_head(repo, damage):
    repo.write({".git/HEAD": damage})
    assert read_head(repo.top) == Head()


def test_git_ignores_inherited_variables_and_starts_no_configured_program(repo, tmp_path, monkeypatch):
    other = ScratchRepository.create(tmp_path / "other", {"other.py": ""})
    repo.git("config", "core.fsmonitor", "touch ran; false")
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    assert list_from_git(repo.top, "ls-files", "--cached", "--others") == ["src/a.py"]
    assert not (repo.path / "ran").exists()
    repo.git("status")
    assert (repo.path / "ran").exists()
