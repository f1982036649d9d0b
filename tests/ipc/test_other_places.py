"""One project, used also from a container that mounts it at another path, and by root."""

import os
import sys

import pytest

from ctx_ipc import routes
from memory_calls import key
from namespaces import needs_namespaces
from projects import eventually, opened, services_under

NOBODY = 65534
needs_root = pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root")


@pytest.fixture
def container(served, scratch):
    """The options with which a command runs in the container."""
    (mounted := scratch / "workspace").mkdir()
    script = 'mount --bind "$1" "$2" && cd "$2/src" && shift 2 && exec "$@"'
    unshare = ("unshare", "--map-root-user", "--mount", "--net")
    return {"wrapper": (*unshare, "sh", "-c", script, "-", str(served.root), str(mounted))}


@needs_namespaces
def test_a_container_reads_and_writes_and_its_paths_are_the_projects(served, container):
    served.verified("Refunds take five days")
    assert "five days" in served.ctx("compile", "refunds", **container)["text"]
    served.ctx("checkpoint", "--title", "Refunds", "--progress", "Half", "--files", "pay.py", **container)
    oriented = eventually(lambda: (found := served.call("context.orient"))["context"] and found)
    assert oriented["resumeSummary"]["relatedFiles"] == ["src/pay.py"]
    assert oriented["explanation"]["selection"] == "exact-worktree-ref"


@needs_namespaces
def test_what_a_container_cannot_do_is_refused_with_the_place_to_do_it(served, container):
    claim = key(served.verified("Refunds take five days"))
    for command in (("forget", claim, "--yes"), ("runtime", "stop"), ("runtime", "start")):
        assert f"has this project at '{served.root}'" in served.refusal(*command, **container)


def test_a_command_says_what_it_waits_for(project, monkeypatch, capsys):
    project.call("note.add", message="first")
    monkeypatch.setattr(routes, "_TELL_SECONDS", 0)
    monkeypatch.setattr(routes, "_HOLDER_SECONDS", 0.5)
    monkeypatch.setattr(routes, "_RECEIPT_SECONDS", 0)
    with opened(project), project.client("cli") as client:
        assert client.call("note.add", {"message": "second"})["status"] == "queued"
    assert capsys.readouterr().err.count("waiting for another ctx process") == 1


@needs_root
def test_root_leaves_no_service_and_no_file_of_its_own_in_another_users_project(project, scratch, waking):
    def roots():
        return [path.name for path in project.root.rglob("*") if path.lstat().st_uid == 0]

    for path in (project.root, *project.root.rglob("*")):
        os.lchown(path, NOBODY, NOBODY)
    claim = key(project.ctx("remember", "Refunds take five days"))
    project.ctx("checkpoint", "--title", "Refunds", "--progress", "Half")
    project.ctx("hook", "claude-code", "session-start", stdin='{"session_id": "s"}')
    project.ctx("integrate", "claude", "install", "--apply")
    project.ctx("forget", claim, "--yes")
    assert (roots(), services_under(scratch)) == ([], [])
    project.start()
    assert roots() == ["lease.json"]
