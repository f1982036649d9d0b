"""A store of each format version must open, whole, in every later release. Its fixture is never changed."""

import shutil

import pytest

from ctx_runtime.base.version import STORE_FORMAT
from projects import FIXTURES, Project


@pytest.mark.parametrize("version", range(1, STORE_FORMAT + 1))
@pytest.mark.parametrize("v1_files", ["kept", "lost"])
def test_a_store_of_an_earlier_release_opens_whole(scratch, version, v1_files):
    project = Project(shutil.copytree(FIXTURES / f"format-{version}", scratch / "shop"))
    # The fixture's turns and activity only grow older.
    project.configure("[capture]\nretention_days = 0\n[journal]\nactivity_retention_days = 36500\n")
    if v1_files == "lost":
        shutil.rmtree(project.store / "contexts")
        (project.store / "knowledge.json").unlink()
    records = project.call("journal.verify")["eventCount"]

    for _ in ("by the fallback", "by the service"):
        oriented = project.call("context.orient", query="hmac check, parse first")
        assert oriented["context"]["title"] == "Fix the callback 🍵"
        assert (oriented["resumeSummary"]["progressSummary"], oriented["resumeSummary"]["pendingTasks"]) == (
            "Test written",
            ["add a test"],
        )
        assert [note["message"] for note in project.call("note.list")] == ["The sandbox rejects test cards"]
        known = oriented["knowledge"]["hits"][0]["knowledge"]
        assert (known["tags"], known["triggers"]) == (["webhook"], ["keyword:stripe"])
        assert known["fingerprints"] and "reviewNeeded" not in known
        assert oriented["deadends"]["hits"][0]["deadend"]["reason"] == "key order changes"
        listed = project.call("memory.list", kind="knowledge", all=True)
        assert [record["kind"] for record in listed] == ["fact", "fact", "decision", "pin"]
        project.start()

    assert project.call("session.show", id="chat")["turns"][1]["id"].startswith("turn-")
    assert "amber" in project.text("search", "bucket", "--kind", "turn")
    assert "five days" in project.text("kb", "query", "refunds", "--source", "handbook")
    assert "release" in project.text("skills", "search", "released")
    report = project.call("usage.report", days=36500)
    assert (report["reuse"]["recordUsedTotal"], report["operations"]["byOperation"]["compile"]["calls"]) == (
        1,
        1,
    )
    # Nothing was taken for an edit from outside, so every revision still hashes as it did.
    assert project.call("journal.verify")["eventCount"] == records
