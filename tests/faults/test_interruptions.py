"""A writer that is stopped at one chosen point. The soak finds such points; these tests pin them."""

import errno
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from ctx_ipc.connection import Connection
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.model.context import Note
from ctx_runtime.store import quarantine, recovery
from ctx_runtime.store.journal.stream import Stream
from ctx_runtime.store.store import Store
from ctx_runtime.store.v1.fallback import open_fallback
from projects import opened


def notes(project):
    return sorted(note["message"] for note in project.call("note.list"))


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_journal_cut_at_any_byte_of_its_last_batch_keeps_all_before_it(project, scratch):
    project.call("note.add", message="kept")
    before = shutil.copytree(project.store, scratch / "before")
    segment = project.store / "journal/records/000001.jsonl"
    start = segment.stat().st_size
    project.call("context.checkpoint", title="t", progressSummary="登录", absorbNotes=True)
    whole = segment.read_bytes()
    ends = [at + 1 for at in range(start, len(whole)) if whole[at] == ord("\n")]
    assert len(ends) > 1
    stream = Stream(project.layout.journal, "records")
    for size in reversed(range(start, len(whole))):
        # Cut short, and then padded with the zeros that a power cut can leave.
        for length in (size, max(len(whole), size + 2)):
            os.truncate(segment, length)
            assert stream.verify().offset == start
    # Recovery costs far more, so it meets each kind of cut: inside a line, and around each line end.
    for size in sorted({start + 1, *(end + step for end in ends for step in (-200, -2, -1, 0, 1))})[:-2]:
        shutil.rmtree(project.store)
        shutil.copytree(before, project.store)
        project.lose_backups()
        segment.write_bytes(whole[:size])
        with closing((fallback := open_fallback(project.layout, "")).db):
            assert (fallback.count("note", "open"), fallback.count("context")) == (1, 0)
        project.call("note.add", message="after")
        assert notes(project) == ["after", "kept"] and project.call("journal.verify")["eventCount"] == 2
        [report] = quarantine.reports(project.layout)
        assert Path(project.layout.path(report.kept_at)).read_bytes() == whole[start:size]


def test_a_first_append_syncs_the_folders_that_a_killed_writer_made(project, monkeypatch):
    (project.store / "journal/records").mkdir()
    synced, real = set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (synced.add(os.fstat(file).st_ino), real(file)))
    project.call("note.add", message="x")
    assert os.stat(project.layout.journal).st_ino in synced


def test_a_failed_write_that_cannot_be_taken_back_is_not_called_unsaved(project, monkeypatch):
    project.call("note.add", message="first")
    with monkeypatch.context() as patch:
        patch.setattr("ctx_runtime.store.journal.stream.sync_file", failing(errno.EIO))
        with pytest.raises(Unavailable, match="nothing was saved"):
            project.call("note.add", message="taken back")
    project.call("note.add", message="second")
    with monkeypatch.context() as patch:
        patch.setattr("ctx_runtime.store.journal.stream.sync_file", failing(errno.EIO))
        patch.setattr(Stream, "cut", failing(errno.EROFS))
        with pytest.raises(Unavailable, match="may have been saved"):
            project.call("note.add", message="stuck")
    assert notes(project) == ["first", "second", "stuck"]


def test_a_write_whose_answer_was_lost_is_applied_once_and_never_called_unsaved(served, monkeypatch):
    exchange = Connection.exchange

    def lose_the_answer(connection, request, timeout):
        exchange(connection, request, timeout)
        served.kill()
        return exchange(connection, request, timeout)

    monkeypatch.setattr(Connection, "exchange", lose_the_answer)
    assert served.call("note.add", message="one")["message"] == "one"
    monkeypatch.setattr(Connection, "exchange", exchange)
    served.start()
    monkeypatch.setattr(Connection, "exchange", lose_the_answer)
    monkeypatch.setattr(Store, "recover", failing(errno.ENOSPC))
    with pytest.raises(
        Unavailable, match=r"No space left on device; the request may have been saved"
    ) as refusal:
        served.call("note.add", message="two")
    assert "nothing was saved" not in str(refusal.value) and notes(served) == ["one", "two"]


def test_a_failed_rebuild_leaves_no_half_index_and_the_next_write_mends_it(project, monkeypatch):
    project.call("note.add", message="kept")
    with opened(project) as store:
        with monkeypatch.context() as patch, pytest.raises(OSError):
            patch.setattr(recovery, "catch_up", failing(errno.ENOSPC))
            store.rebuild()
        assert not os.path.exists(project.layout.index)
        with store.batch():
            assert [note.message for note in store.index.records(Note)] == ["kept"]


def test_a_repair_that_is_killed_between_its_two_renames_is_finished(project):
    project.call("note.add", message="kept")
    whole, workshop = project.journal_bytes(), project.store / "journal/mending"
    (workshop / "damaged").mkdir(parents=True)
    (project.store / "journal/records").rename(workshop / "records")
    project.call("note.add", message="after")
    assert project.journal_bytes().startswith(whole) and not workshop.exists()


def test_a_backup_that_is_out_of_reach_does_not_stop_writes(project, monkeypatch):
    project.call("note.add", message="first")
    monkeypatch.setattr("ctx_runtime.store.journal.backup.Backup.replace", failing(errno.EACCES))
    project.call("note.add", message="second")
    assert notes(project) == ["first", "second"]
