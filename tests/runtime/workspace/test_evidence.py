import os
import shutil

import pytest
from attrs import evolve

from ctx_runtime.base import system
from ctx_runtime.model.evidence import ReviewNeeded
from ctx_runtime.workspace import content_hashes
from ctx_runtime.workspace.evidence import Evidence
from scratch_repository import ScratchRepository

PAY = "".join(f"pay_{number} = 'é{number}'\n" for number in range(1, 41))


@pytest.fixture
def repo(tmp_path):
    return ScratchRepository.create(tmp_path / "repo", {"src/pay.py": PAY, "src/other.py": "other\n"})


@pytest.fixture
def reads(monkeypatch):
    paths, hash_file = [], content_hashes.hash_file
    monkeypatch.setattr(content_hashes, "hash_file", lambda path: paths.append(path) or hash_file(path))
    return paths


def take(repo, *evidence, previous=()):
    return Evidence(repo.top).fingerprint(evidence, previous)


def flag(repo, fingerprints):
    return Evidence(repo.top).review_needed(fingerprints)


@pytest.mark.parametrize(
    ("entry", "lines"),
    [
        ("src/pay.py", (None, None)),
        ("./src\\pay.py:10-30", (10, 30)),
        ("src/pay.py:7", (7, 7)),
        ("src/pay.py:7:12", (7, 7)),
        ("src/pay.py#L30-L10", (10, 30)),
        ("src/pay.py:0-999", (1, 40)),
        ("src/pay.py:500-600", (None, None)),
        ("src/pay.py::test_refund", (None, None)),
    ],
)
def test_evidence_names_a_file_or_its_lines_and_only_hashes_are_kept(repo, entry, lines):
    (taken,) = take(repo, entry)
    assert (taken.path, (taken.first_line, taken.last_line)) == ("src/pay.py", lines)
    assert "pay_" not in repr(taken)


def test_prose_folders_protected_files_and_outside_files_are_never_read(repo, tmp_path, reads):
    repo.write({".env": "A=1", "../outside.py": "x", "mine.py": "x", ".contextignored": "mine.py"})
    (repo.path / "out.py").symlink_to(tmp_path / "outside.py")
    (repo.path / "env.py").symlink_to(repo.path / ".env")
    names = [".env", "../outside.py", f"{tmp_path}/outside.py", "out.py", "env.py", "mine.py"]
    assert (
        take(repo, *names, "src", "", "seen in CI: run 12", "https://example.invalid/a#L1", "x" * 9000) == ()
    )
    assert reads == []
    (real,) = take(repo, "src/other.py")
    assert flag(repo, [evolve(real, path=name) for name in names]) is None
    assert len(reads) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_touch_and_a_change_of_line_ends_or_encoding_set_no_flag(repo, encoding):
    taken = take(repo, "src/pay.py", "src/pay.py:10-30")
    repo.write({"src/pay.py": PAY.rstrip().replace("\n", "\r\n").encode(encoding)})
    assert flag(repo, taken) is None


def test_an_edit_flags_until_the_old_content_is_back_even_with_the_same_size_and_time(repo):
    taken, before = take(repo, "src/pay.py", "src/other.py"), (repo.path / "src/pay.py").stat()
    repo.write({"src/pay.py": PAY.replace("pay_2 ", "PAY_2 ")})
    os.utime(repo.path / "src/pay.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert flag(repo, taken) == ReviewNeeded(
        "evidence_changed", ("src/pay.py",), repo.git("rev-parse", "HEAD")
    )
    repo.write({"src/pay.py": PAY})
    assert flag(repo, taken) is None


def test_a_binary_file_is_compared_byte_for_byte(repo):
    repo.write({"a.png": b"\x89PNG\r\n\0\xff"})
    taken = take(repo, "a.png:1-2")
    repo.write({"a.png": b"\x89PNG\n\0\xff"})
    assert flag(repo, taken).reason == "evidence_changed"


def test_lines_that_moved_are_not_stale_and_a_twin_does_not_cover_for_edited_ones(repo):
    repo.write({"twins.py": "a\nreturn 1\nb\nreturn 1\n"})
    taken = take(repo, "twins.py:2")
    repo.write({"twins.py": "new\na\nreturn 1\nb\nreturn 1\n"})
    assert flag(repo, taken) is None
    repo.write({"twins.py": "a\nreturn 2\nb\nreturn 1\n"})
    assert flag(repo, taken).paths == ("twins.py",)


@pytest.mark.parametrize("told", ["unstaged", "staged", "committed", "history lost", "no git"])
@pytest.mark.parametrize("entry", ["src/pay.py", "src/pay.py:3", "src/pay.py:10-30"])
def test_a_rename_is_followed(repo, told, entry):
    taken = take(repo, entry)
    (repo.path / "src/pay.py").rename(repo.path / "billing.py")
    if told == "staged":
        repo.git("add", "-A")
    elif told == "committed":
        repo.commit()
    elif told != "unstaged":
        shutil.rmtree(repo.path / ".git")
        if told == "history lost":
            ScratchRepository.create(repo.path, {"new.py": ""})
    assert flag(repo, taken) is None
    assert take(repo, entry, previous=taken)[0].path == "billing.py"
    (repo.path / "billing.py").unlink()
    assert flag(repo, taken).reason == "evidence_deleted"


def test_a_file_renamed_and_edited_is_flagged_by_its_new_name_and_approved_there(repo):
    whole, lines = take(repo, "src/pay.py"), take(repo, "src/pay.py:10-30")
    repo.git("mv", "src/pay.py", "src/billing.py")
    repo.commit({"src/billing.py": "import os\n" + PAY})
    assert (flag(repo, whole).paths, flag(repo, lines)) == (("src/billing.py",), None)
    again = take(repo, "src/pay.py", "src/pay.py:10-30", previous=whole + lines)
    assert [(new.path, new.first_line) for new in again] == [("src/billing.py", None), ("src/billing.py", 11)]
    assert flag(repo, again) is None


def test_an_old_twin_or_a_chance_line_is_not_taken_for_a_rename(repo):
    repo.commit({"vendor/pay.py": PAY})
    taken = take(repo, "src/pay.py", "src/pay.py:3")
    (repo.path / "src/pay.py").unlink()
    repo.write({"new.py": "pay_3 = 'é3'\n"})
    assert [flag(repo, [one]).reason for one in taken] == ["evidence_deleted"] * 2


def test_a_rename_is_followed_in_a_submodule_and_in_a_project_below_the_top(repo, tmp_path):
    library = ScratchRepository.create(tmp_path / "library", {"a.py": "library\n"})
    repo.git("submodule", "add", library.top, "lib")
    repo.commit()
    below = ScratchRepository(repo.path / "src")
    in_submodule, in_below = take(repo, "lib/a.py"), take(below, "pay.py")
    repo.git("-C", "lib", "mv", "a.py", "b.py")
    repo.git("mv", "src/pay.py", "src/billing.py")
    assert flag(repo, in_submodule) is None
    assert flag(below, in_below) is None
    assert len(in_submodule + in_below) == 2


def test_a_branch_switch_reads_only_the_files_that_changed(repo, reads, monkeypatch):
    # As if each file had been written long before it is read.
    monkeypatch.setattr(system, "_FINE_TICK_NS", -1)
    monkeypatch.setattr(system, "_COARSE_TICK_NS", -1)
    names = [f"m/{number}.py" for number in range(50)]
    repo.commit({name: name for name in names})
    repo.git("switch", "-c", "topic")
    repo.commit({"m/7.py": "edited on topic"})
    taken = take(repo, *names)
    repo.git("switch", "main")
    reads.clear()
    assert flag(repo, taken).paths == ("m/7.py",)
    assert reads == [os.path.join(repo.top, "m/7.py")]


def test_a_file_written_within_the_last_tick_is_read_again(repo, reads, monkeypatch):
    monkeypatch.setattr(system, "_FINE_TICK_NS", 10**15)
    flag(repo, take(repo, "src/pay.py"))
    assert len(reads) == 2


def test_deleting_a_tracked_file_of_a_build_folder_is_noticed(repo):
    repo.commit({"src/build/plan.py": "plan\n"})
    taken = take(repo, "src/build/plan.py")
    repo.git("rm", "src/build/plan.py")
    assert flag(repo, taken).reason == "evidence_deleted"


def test_lines_that_were_both_moved_and_edited_are_approved_where_they_now_begin(repo):
    taken = take(repo, "src/pay.py:10-12")
    repo.write({"src/pay.py": "\n" * 5 + PAY.replace("pay_11 ", "edited ")})
    assert flag(repo, taken).reason == "evidence_changed"
    (again,) = take(repo, "src/pay.py:10-12", previous=taken)
    assert (again.first_line, again.last_line) == (15, 17)
