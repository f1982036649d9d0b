"""What holds for one kind of record, or one field, holds for every one in the table of kinds."""

import sqlite3
from contextlib import closing

import attrs

from ctx_runtime.base.settings import MIRROR
from ctx_runtime.memory.save import holds_a_secret
from ctx_runtime.model.convert import OPTIONAL, json_fields, json_key
from ctx_runtime.model.kinds import KINDS
from ctx_runtime.model.memory import Knowledge
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.creation import initialize
from memory_calls import ask, key, remember
from mock_embeddings import KEY, MockEmbeddings
from planted_records import AT, PLANTED, Planted, plant, record_of, write
from projects import Project

TWINS = [p for p in PLANTED if p.state == "visible" and p.variant in (p.kind, "fact")]
# Strings that nobody wrote: ids, times and hashes.
MADE_BY_CTX = ("id", "ids", "at", "hash", "revision", "revisions", "commit")


def test_get_gives_a_record_of_every_kind(project):
    plant(project)
    assert {p.kind for p in TWINS} == KINDS.keys()
    for p in TWINS:
        whole = project.call("search.get", id=p.id)
        assert (whole["kind"], whole["record"][KINDS[p.kind].id_key]) == (p.kind, p.id)
        assert p.canary in whole["text"] or p.kind in ("use", "focus")


def written_fields(cls):
    for field in json_fields(cls):
        is_text = field.type in (str, str | None, tuple[str, ...], tuple[str, ...] | None)
        is_written = field.metadata.get("content") in (None, "reference")
        if is_text and is_written and field.name.rpartition("_")[2] not in MADE_BY_CTX:
            yield field


def test_forget_matches_a_word_in_any_text_or_reference_of_any_kind(project):
    project.call("project.reindex")
    records, words = [], {}
    for p in reversed(TWINS):
        changes = {}
        for field in written_fields(KINDS[p.kind].cls):
            words[word := f"keyword:in{p.kind}{json_key(field)}x"] = p
            changes[field.name] = word if field.type in (str, str | None) else (word,)
        records.append(attrs.evolve(record_of(p), **changes))
    write(project, records)
    words |= {p.canary: p for p in TWINS if p.kind == "snapshot"}
    assert {p.kind for p in words.values()} == KINDS.keys() - {"use", "focus"}
    missed = [
        w for w, p in words.items() if p.id not in ask(project, "forget.records", query=w, dryRun=True)["ids"]
    ]
    assert missed == []
    assert ask(project, "forget.records", query="keyword:nowhere", dryRun=True)["count"] == 0


def test_a_new_field_is_found_by_forget_and_by_the_check_for_secrets_without_being_listed(project):
    @attrs.frozen(kw_only=True)
    class Annotated(Knowledge):
        remark: str = attrs.field(default="", metadata=OPTIONAL)

    plain = Annotated(knowledge_id="know-remarked", statement="Tea is dry", created_at=AT, updated_at=AT)
    remarked = attrs.evolve(plain, remark="quince, with password=" + "Zx81kQp0" * 3)
    assert holds_a_secret(remarked) and not holds_a_secret(plain)
    project.call("project.reindex")
    write(project, [remarked])
    assert ask(project, "forget.records", query="quince", dryRun=True)["ids"] == [plain.key]


def test_a_text_whose_pin_has_expired_can_be_pinned_again(project):
    expired = Planted("knowledge", "expired", "pin")
    project.call("project.reindex")
    write(project, [record_of(expired)])
    assert expired.text not in project.call("pack.compile")["text"]
    assert project.call("pin.add", statement=expired.text)["status"] == "verified"
    assert expired.text in project.call("pack.compile")["text"]


def test_an_imported_tombstone_erases_the_mirrors_file_and_the_vector(served, scratch, waking, monkeypatch):
    def vectors():
        with closing(sqlite3.connect(served.store / "cache/vectors.sqlite")) as db:
            return db.execute("SELECT count(*) FROM vectors").fetchone()[0]

    doomed, kept = (key(remember(served, text)) for text in ("The vault opens with oolong", "Jam is sweet"))
    served.ctx("export", before := scratch / "before.jsonl")
    (scratch / "other").mkdir()
    initialize((other := Project(scratch / "other")).layout)
    other.call("journal.import", file=str(before))
    other.call("forget.records", ids=[doomed], yes=True)
    other.ctx("export", after := scratch / "after.jsonl")

    SettingsFiles(served.layout).set(MIRROR, True)
    served.call("mirror.sync")
    with MockEmbeddings() as endpoint:
        served.stop()
        monkeypatch.setenv("EMBEDDINGS_KEY", KEY)
        served.ctx("model", "install", "width-128", "--endpoint", endpoint.url, "--key", "env:EMBEDDINGS_KEY")
        served.ctx("reindex", "--vectors")
        assert vectors() == 2 and (served.store / "memory" / f"{doomed}.md").exists()
        served.ctx("import", after)
        assert vectors() == 1
    assert [file.stem for file in (served.store / "memory").glob("know-*.md")] == [kept]
