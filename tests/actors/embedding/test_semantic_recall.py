import shutil
import sqlite3
from contextlib import closing

import pytest

from ctx_runtime.store.creation import initialize
from mock_embeddings import KEY, MockEmbeddings
from projects import Project, eventually, services_under

CAT = "The office cat sleeps"


@pytest.fixture
def endpoint(waking, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_KEY", KEY)
    with MockEmbeddings() as server:
        yield server


def install(project, endpoint, model="width-256"):
    return project.ctx("model", "install", model, "--endpoint", endpoint.url, "--key", "env:EMBEDDINGS_KEY")


def await_vectors(project):
    eventually(lambda: project.call("project.status")["pendingEmbeddings"] == 0)


def search(project, query, **options):
    found = project.call("search.query", query=query, **options)
    return found["mode"], [hit["preview"] for hit in found["hits"]]


def widths(project):
    with closing(sqlite3.connect(project.store / "cache/vectors.sqlite")) as db:
        return [width for (width,) in db.execute("SELECT length(vector) FROM vectors")]


def test_a_model_is_installed_used_changed_and_removed(served, endpoint, home):
    served.verified(CAT)
    served.verified("Invoices go out monthly")
    assert search(served, "feline") == ("lexical", [])
    assert install(served, endpoint)["state"] == "loaded"
    assert served.ctx("reindex", "--vectors")["pendingEmbeddings"] == 0
    assert search(served, "feline", k=1) == ("hybrid", [CAT])
    assert search(served, "feline", k=1, mode="vector") == ("vector", [CAT])
    assert search(served, "feline", mode="lexical") == ("lexical", [])
    manifest = served.ctx("compile", "feline")
    assert manifest["rankedBy"] == "hybrid" and CAT in manifest["text"] and "Invoices" not in manifest["text"]
    assert "width-256 (256 dimensions)" in served.text("model", "status")

    install(served, endpoint, "width-128")
    await_vectors(served)
    assert widths(served) == [128, 128]
    assert search(served, "feline", k=1) == ("hybrid", [CAT])
    kept = (file for folder in (home, served.store) for file in folder.rglob("*") if file.is_file())
    assert not [file for file in kept if KEY.encode() in file.read_bytes()]

    assert served.ctx("model", "remove")["installed"] is False
    assert search(served, "cat") == ("lexical", [CAT])
    assert not (served.store / "cache/vectors.sqlite").exists()


def test_a_text_is_embedded_once_and_only_verified_memory_is_found(served, endpoint):
    install(served, endpoint)
    key = served.call("memory.learn", statement=CAT)["knowledgeId"]
    await_vectors(served)
    assert search(served, "feline") == ("hybrid", [])
    served.call("memory.govern", kind="knowledge", id=key, transition="verify")
    served.ctx("reindex")
    served.stop()
    served.start()
    await_vectors(served)
    assert search(served, "feline") == ("hybrid", [CAT])
    assert endpoint.texts.count(CAT) == 1
    served.call("memory.govern", kind="knowledge", id=key, transition="retire", reason="moved out")
    assert search(served, "feline") == ("hybrid", [])


def test_keywords_answer_and_writes_go_on_while_the_model_fails_or_hangs(served, endpoint):
    install(served, endpoint)
    endpoint.failing = True
    served.verified(CAT)
    found = served.call("search.query", query="cat")
    assert (found["mode"], len(found["hits"])) == ("lexical", 1) and "answered 500" in found["notice"]
    eventually(lambda: "answered 500" in str(served.ctx("status")["warnings"]))
    endpoint.answering.clear()
    served.verified("Invoices go out monthly")
    assert search(served, "invoices")[0] == "lexical"
    assert served.call("project.status")["pendingEmbeddings"] == 2
    endpoint.failing = False
    endpoint.answering.set()
    await_vectors(served)
    assert search(served, "feline", k=1, mode="hybrid") == ("hybrid", [CAT])


def test_projects_share_one_model_which_unloads_when_idle_and_comes_back(served, endpoint, scratch, home):
    served.ctx("config", "set", "semantic.idle_unload_seconds", "0")
    install(served, endpoint)
    (scratch / "other").mkdir()
    other = Project(scratch / "other")
    initialize(other.layout)
    other.verified(CAT)
    await_vectors(other)
    assert len(services_under(home)) == 1
    eventually(lambda: served.ctx("model", "status")["state"] == "unloaded")
    assert search(other, "feline", mode="hybrid") == ("hybrid", [CAT])
    Project(home / "ctx/user").kill()
    assert search(other, "a feline", mode="hybrid") == ("hybrid", [CAT])


def test_vectors_of_a_damaged_file_or_another_journal_are_made_again(served, endpoint, scratch):
    install(served, endpoint)
    served.verified(CAT)
    await_vectors(served)
    served.stop()
    (scratch / "other").mkdir()
    other = Project(scratch / "other")
    initialize(other.layout)
    (other.store / "cache").mkdir()
    shutil.copy(served.store / "cache/vectors.sqlite", other.store / "cache")
    other.verified("A cat of another project")
    (served.store / "cache/vectors.sqlite").write_bytes(b"not a database" * 100)
    for project in (served, other):
        project.start()
        await_vectors(project)
        assert len(search(project, "feline")[1]) == len(widths(project)) == 1
