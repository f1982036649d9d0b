import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import trio

from ctx_actors.file_activity import folder_watches, worktree_watch
from ctx_actors.file_activity.observer import WatchReport, observe_files
from ctx_actors.file_activity.worktree_watch import WorktreeWatch
from ctx_actors.mailbox import Latest, Mailbox
from ctx_runtime.model.activity import FileChange
from namespaces import needs_namespaces
from scratch_repository import ScratchRepository

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="inotify")


class Observer:
    def __init__(self, repo):
        self.repo = repo
        self.worktrees, self.sink, self.report = Latest(frozenset()), Mailbox(4), Latest(WatchReport())
        self.marks = 0

    async def start(self, nursery):
        await nursery.start(observe_files, self.worktrees, self.sink, self.report)
        await self.watch(self.repo.top)

    async def watch(self, *worktrees):
        self.worktrees.set(frozenset(worktrees))
        with trio.fail_after(60):
            while self.report.value.worktrees != frozenset(worktrees):
                await self.report.differs_from(self.report.value)

    async def changes(self):
        """Everything up to now: a marker written after another was reported comes in a later batch."""
        found = []
        with trio.fail_after(60):
            for _ in range(2):
                self.marks += 1
                self.repo.write({(marker := f"marker-{self.marks}"): ""})
                while all(change.path != marker for change in found):
                    found += (await self.sink.receive()).changes
        return [change for change in found if not change.path.startswith("marker-")]

    async def files(self):
        return sorted((c.path, c.kind) for c in await self.changes() if c.file_type != "directory")


@pytest.fixture(autouse=True)
def quick_ticks(monkeypatch):
    monkeypatch.setattr(worktree_watch, "_SHORTEST_TICK", 0.01)
    monkeypatch.setattr(worktree_watch, "_TICK_PER_SHARD", 0.001)


@pytest.fixture
def repo(tmp_path):
    return ScratchRepository.create(tmp_path / "repo", {"src/a.py": "a\n", "src/deep/b.py": "b\n"})


@pytest.fixture
async def observer(repo, nursery):
    observer = Observer(repo)
    await observer.start(nursery)
    return observer


def watched_inodes():
    lines = []
    for info in Path("/proc/self/fdinfo").iterdir():
        try:
            lines += info.read_text().splitlines()
        except OSError:
            continue
    return {int(line.split()[2][4:], 16) for line in lines if line.startswith("inotify")}


async def test_an_edit_is_reported_as_a_relative_path_and_metadata(repo, observer):
    assert observer.report.value == WatchReport("native", frozenset({repo.top}), 3)
    repo.write({"src/a.py": "edited"})
    (repo.path / "src/deep/b.py").unlink()
    written = (repo.path / "src/a.py").stat().st_mtime_ns // 1_000_000
    expected = {
        FileChange("src/a.py", "modified", "file", 6, written),
        FileChange("src/deep/b.py", "deleted"),
    }
    assert set(await observer.changes()) == expected


async def test_the_switch_acts_at_once_and_nothing_from_the_time_between_is_reported(repo, observer):
    await observer.watch()
    assert observer.report.value == WatchReport()
    repo.write({"while-off.py": ""})
    await observer.watch(repo.top)
    repo.write({"while-on.py": ""})
    assert await observer.files() == [("while-on.py", "created")]


async def test_ignored_and_protected_paths_are_never_reported(repo, observer):
    repo.write(
        {".contextignored": "!.env\n!secrets/\n!node_modules/\n*.draft\n", "src/.gitignore": "*.gen\n"}
    )
    hidden = [".env", "a/node_modules/x.js", "secrets/db.txt", "src/a.draft", "src/deep/a.gen", "dist/a.js"]
    repo.write(dict.fromkeys([*hidden, "src/tokenizer.py"], ""))
    reported = {change.path for change in await observer.changes()}
    assert reported == {".contextignored", "src/.gitignore", "a", "src/tokenizer.py"}


@pytest.mark.parametrize(
    "rule_file", [".contextignored", ".gitignore", "src/.gitignore", ".git/info/exclude"]
)
async def test_an_edit_of_the_rules_acts_live_and_is_no_change_to_the_files(repo, observer, rule_file):
    repo.write({rule_file: "deep/\na.py\n", "src/a.py": "unseen", "src/deep/b.py": "unseen"})
    assert {path for path, _ in await observer.files()} <= {rule_file}
    assert observer.report.value.folders == 2
    repo.write({rule_file: "", "src/deep/c.py": ""})
    assert {path for path, _ in await observer.files()} - {rule_file} == {"src/deep/c.py"}


async def test_a_build_folder_is_observed_once_git_tracks_it(repo, observer):
    repo.write({"src/build/plan.py": ""})
    assert await observer.files() == []
    repo.git("add", "src")
    await observer.changes()
    repo.write({"src/build/plan.py": "edited", "src/build/out.o": ""})
    assert await observer.files() == [("src/build/plan.py", "modified")]


@pytest.mark.parametrize("each_folder", [True, False])
async def test_new_moved_and_replaced_folders_are_followed(repo, tmp_path, nursery, monkeypatch, each_folder):
    monkeypatch.setattr(folder_watches, "WATCH_EACH_FOLDER", each_folder)
    monkeypatch.setattr(folder_watches, "_SHARD_FOLDERS", 2)
    observer = Observer(repo)
    await observer.start(nursery)
    ScratchRepository(tmp_path / "outside").write({"x/y/c.py": ""})
    (tmp_path / "outside").rename(repo.path / "new")
    assert await observer.files() == [("new/x/y/c.py", "created")]
    (repo.path / "new/x").rename(repo.path / "new/z")
    assert await observer.files() == [("new/x/y/c.py", "deleted"), ("new/z/y/c.py", "created")]
    shutil.rmtree(repo.path / "src")
    repo.write({"src/deep/d.py": ""})
    await observer.changes()
    repo.write({"src/deep/d.py": "edited", "new/z/y/c.py": "edited"})
    assert await observer.files() == [("new/z/y/c.py", "modified"), ("src/deep/d.py", "modified")]


async def test_a_save_by_temporary_file_and_rename_is_one_change(repo, observer):
    repo.write({"src/a.py.tmp.123": "saved", "src/.a.py.swp": ""})
    (repo.path / "src/a.py.tmp.123").replace(repo.path / "src/a.py")
    (repo.path / "src/deep/b.py").rename(repo.path / "src/deep/b.py~")
    repo.write({"src/deep/b.py": "saved"})
    assert await observer.files() == [("src/a.py", "modified"), ("src/deep/b.py", "modified")]


@linux_only
async def test_links_out_of_the_project_are_skipped_and_ignored_folders_get_no_watch(
    repo, tmp_path, observer
):
    outside = ScratchRepository(tmp_path / "outside")
    outside.write({"x.py": ""})
    (repo.path / "out").symlink_to(outside.path)
    (repo.path / "out.py").symlink_to(outside.path / "x.py")
    (repo.path / "loop").symlink_to(repo.path)
    os.mkfifo(repo.path / "pipe")
    repo.write({"node_modules/p/x.js": ""})
    assert [(change.path, change.file_type) for change in await observer.changes()] == [("loop", "symlink")]
    watched = watched_inodes()
    assert (repo.path / "src").stat().st_ino in watched
    assert not {(repo.path / name).stat().st_ino for name in ("out", "node_modules", ".git")} & watched


@linux_only
async def test_a_name_that_is_not_unicode_does_not_end_the_watch(repo, observer):
    repo.write({os.fsdecode(b"src/caf\xe9.py"): ""})
    assert await observer.files() == [("src/caf\ufffd.py", "created")]
    repo.write({"src/a.py": "edited"})
    assert await observer.files() == [("src/a.py", "modified")]


async def test_a_linked_worktree_inside_the_project_is_reported_as_itself(repo, observer):
    linked = repo.add_worktree(repo.path / "linked", "topic")
    assert await observer.files() == []
    await observer.watch(repo.top, linked.top)
    linked.write({"src/a.py": "edited"})
    with trio.fail_after(60):
        seen = await observer.sink.receive()
    assert (seen.worktree, [change.path for change in seen.changes]) == (linked.top, ["src/a.py"])


async def test_no_file_of_a_storm_is_missed(repo, observer):
    missing = {f"storm/{number % 30}/{number}.py" for number in range(3000)}
    await trio.to_thread.run_sync(repo.write, dict.fromkeys(missing, ""))
    with trio.fail_after(60):
        while missing:
            missing -= {change.path for change in (await observer.sink.receive()).changes}
    assert observer.report.value.mode == "native"


def observe_in_a_user_namespace(repo, prefix):
    """There the limits are the namespace's own, and root has no power over an unreadable folder."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [*prefix, sys.executable, __file__, repo.top]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


@needs_namespaces
@pytest.mark.parametrize(("limit", "value"), [("watches", 2), ("instances", 0)])
def test_when_the_kernel_runs_out_it_polls_and_says_why(repo, limit, value):
    lower = f'echo {value} > /proc/sys/user/max_inotify_{limit} && exec "$@"'
    mode, reason, files = observe_in_a_user_namespace(repo, ["unshare", "-Ur", "sh", "-c", lower, "sh"])
    assert (mode, files) == ("polling", [["new/c.py", "created"], ["src/a.py", "modified"]])
    assert f"fs.inotify.max_user_{limit}" in reason


@needs_namespaces
def test_an_unreadable_folder_is_skipped(repo):
    (repo.path / "src/deep").chmod(0)
    seen = observe_in_a_user_namespace(repo, ["unshare", "-U"])
    (repo.path / "src/deep").chmod(0o700)
    assert seen == ["native", None, [["new/c.py", "created"], ["src/a.py", "modified"]]]


async def observe_two_edits(worktree):
    worktree_watch._SWEEP_GAP_SECONDS = 0.05
    observer = Observer(ScratchRepository(worktree))
    async with trio.open_nursery() as nursery:
        await observer.start(nursery)
        observer.repo.write({"src/a.py": "edited", "new/c.py": ""})
        files = await observer.files()
        print(json.dumps([observer.report.value.mode, observer.report.value.reason, files]))
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    trio.run(observe_two_edits, sys.argv[1])


def test_the_watch_rests_for_a_request_and_still_gets_its_work_done(tmp_path):
    (tmp_path / "src").mkdir()
    rests = []
    with closing(WorktreeWatch(str(tmp_path), rests.append, lambda: time.monotonic() + 60)) as watch:
        watch.start()
        assert watch.folders == 2
    assert sum(rest > 30 for rest in rests) == 1
