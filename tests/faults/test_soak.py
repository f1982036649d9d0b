"""Each scenario of `scripts/soak` at its short size, and proof that the soak's checks can fail."""

import os
import subprocess

import pytest

from ctx_runtime.store import store
from faults import soak
from faults.ledger import Pen
from faults.power import Platter
from faults.rig import Rig
from namespaces import needs_namespaces


@pytest.fixture
def rig(scratch):
    with Rig(scratch, "short") as rig:
        yield rig


@pytest.mark.parametrize("name", [name for name in soak.SCENARIOS if name not in soak.NEED_MOUNTS])
def test_the_store_holds_what_was_acknowledged_through(rig, name):
    scenario, size, *_ = soak.SCENARIOS[name]
    scenario(rig, size)


@needs_namespaces
@pytest.mark.parametrize("name", soak.NEED_MOUNTS)
def test_writes_are_refused_by_name_and_later_resume_on_a(name):
    done = subprocess.run(soak.with_own_mounts(name, "--short"), capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.startswith(f"ok {name}"), done.stdout + done.stderr


@pytest.mark.parametrize(("state", "copies"), [("saved", 0), ("saved", 2), ("refused", 1), ("unsure", 2)])
def test_the_check_fails_on_a_write_that_is_lost_doubled_or_kept_though_refused(rig, state, copies):
    Pen(rig.ledger.folder, 0).note(state, "zqb")
    for _ in range(copies):
        rig.project.call("note.add", message="zqb")
    with pytest.raises(AssertionError, match=f"zqb was {state}, and is there {copies} times"):
        rig.check()


@pytest.mark.parametrize("skipped", ["sync_file", "sync_folder", None])
def test_the_power_cut_takes_a_write_whose_file_or_folder_was_not_synced(rig, monkeypatch, skipped):
    platter = Platter(rig.project.store, rig.folder / "platter")
    platter.sync_all()
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", os.fsync)
        platter.follow_fsyncs()
        patch.setattr(store.Store, "write_v1_files", lambda _: True)
        if skipped:
            patch.setattr(f"ctx_runtime.store.journal.stream.{skipped}", lambda *_, **__: None)
        rig.project.call("note.add", message="at risk")
    rig.chance.choice = lambda choices: choices[0]
    platter.cut(rig.chance)
    rig.project.lose_backups()
    assert len(rig.project.call("note.list")) == (skipped is None)
