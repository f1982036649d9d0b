import pytest

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.library.chunks import PASSAGE_CHARS, split_document
from hook_calls import Conversation
from projects import Project

GUIDE = """---
title: Guide
---
# Payments

## Refunds

A refund reaches the card within five working days.

```sh
# not a heading
```

Webhooks
--------

The webhook signature covers the raw body.
"""


def add(project, text=GUIDE, name="guide.md", source="handbook"):
    return project.call("kb.import", source=source, name=name, text=text, createSource=True)


def cited(project, query, **arguments):
    hits = project.call("kb.query", query=query, **arguments)["hits"]
    return [(hit["document"], hit["headings"], hit["firstLine"], hit["lastLine"]) for hit in hits]


def test_markdown_is_cut_at_headings_but_not_in_code_or_front_matter():
    pieces = [
        (p.headings, p.first_line, p.last_line) for p in split_document("guide.md", GUIDE) if p.headings
    ]
    assert pieces == [(("Payments", "Refunds"), 8, 12), (("Payments", "Webhooks"), 17, 17)]


def test_text_is_cut_at_underlined_headings():
    text = "=====\nTitle\n=====\n\nintro\n\n.. _one:\n\nOne\n---\nfirst\n\nTwo\n---\n\nsecond\n"
    assert [(p.headings, p.text) for p in split_document("a.rst", text)] == [
        (("Title",), "intro"),
        (("Title", "One"), "first"),
        (("Title", "Two"), "second"),
    ]


def test_a_long_section_is_split_and_loses_no_word():
    text = "\n\n".join(" ".join(f"w{n}x{i}" for i in range(n * 40)) for n in range(1, 12))
    pieces, lines = list(split_document("a.txt", text)), text.split("\n")
    assert [word for piece in pieces for word in piece.text.split()] == text.split()
    for piece in pieces:
        assert len(piece.text) <= PASSAGE_CHARS
        assert piece.text in "\n".join(lines[piece.first_line - 1 : piece.last_line])


def test_a_second_import_replaces_only_what_changed(routed):
    add(routed)
    assert add(routed, GUIDE.replace("\n", "\r\n"))["status"] == "unchanged"
    again = add(routed, GUIDE.replace("five working days.", "a fortnight.\nAsk the bank."))
    assert [again[key] for key in ("passagesAdded", "passagesRemoved", "passagesKept")] == [1, 1, 2]
    assert cited(routed, "webhook signature") == [("guide.md", ["Payments", "Webhooks"], 18, 18)]
    assert cited(routed, "five") == []
    assert routed.journal_bytes().count(b"covers the raw body") == 1


def test_a_folder_is_imported_however_its_files_were_saved_and_can_be_pruned(project):
    (docs := project.root / "docs").mkdir()
    (docs / "guide.md").write_bytes(GUIDE.replace("\n", "\r\n").encode("utf-16"))
    (docs / "empty.md").write_text("")
    add(project, "gone by now", "docs/old.md")
    report = project.ctx("kb", "import", "--source", "handbook", "--dir", "docs", "--prune")
    assert (report["added"], report["pruned"]) == (1, ["docs/old.md"])
    assert report["skipped"] == [{"name": "docs/empty.md", "reason": "docs/empty.md is empty"}]
    assert cited(project, "webhook") == [("docs/guide.md", ["Payments", "Webhooks"], 17, 17)]


def test_folders_and_files_of_one_name_never_replace_or_prune_each_other(served, scratch):
    def imported(parent, flag, name, *more):
        (parent / name).parent.mkdir(parents=True, exist_ok=True)
        (parent / name).write_text(f"About {parent.name}")
        path = (parent / name).parent if flag == "--dir" else parent / name
        report = served.ctx("kb", "import", "--source", "handbook", "--create-source", flag, path, *more)
        assert report["pruned"] == []
        return [(document["name"], document["status"]) for document in report["documents"]]

    billing, shipping = scratch / "billing", scratch / "shipping"
    for status in ("added", "unchanged"):
        assert imported(billing, "--dir", "docs/a.md", "--prune") == [("docs/a.md", status)]
        assert imported(shipping, "--dir", "docs/a.md", "--prune") == [("shipping/docs/a.md", status)]
        assert imported(served.root, "--dir", "docs/b.md", "--prune") == [("docs/b.md", status)]
        assert imported(served.root, "--file", "NOTES.md") == [("NOTES.md", status)]
        assert imported(billing, "--file", "NOTES.md") == [("billing/NOTES.md", status)]
    (served.root / "docs/a.md").write_text("Ours")
    assert "another folder" in served.refusal("kb", "import", "--source", "handbook", "--file", "docs/a.md")


def test_an_empty_or_ambiguous_choice_is_refused(project):
    add(project, source="api-v1"), add(project, source="api-v2")
    for sources, words in (([], "at least one"), (["api"], "api-v1 or api-v2")):
        with pytest.raises(InvalidRequest, match=words):
            project.call("kb.choose", sources=sources)
    with pytest.raises(InvalidRequest, match="choose with --source"):
        project.call("kb.remove", document="guide.md")
    with pytest.raises(NotFound, match="--create-source"):
        project.call("kb.import", source="api", name="a.md", text="a")
    assert len(cited(project, "refund", sources=["API-v2"])) == 1


def test_prompts_draw_only_on_sources_that_the_user_named(served):
    add(served), add(served, "# Other\n\nThe webhook signature is ignored in staging.", source="wiki")
    prompt = "what does the webhook signature cover?"
    served.configure('[kb]\nprompt_sources = "handbook"\n')
    assert Conversation(served, "one").prompt(prompt).count("raw body") == 0
    served.ctx("kb", "enable", "--source", "hand")
    given = (conversation := Conversation(served, "two")).prompt(prompt)
    assert "[handbook: guide.md:17-17, Webhooks] The webhook" in given and "staging" not in given
    assert "raw body" not in conversation.prompt(prompt)


def test_an_export_carries_edits_and_removals(project, scratch):
    add(project), add(project, "to be removed", "old.md")
    add(project, GUIDE.replace("five", "nine"))
    project.call("kb.remove", document="old.md")
    (scratch / "export.jsonl").write_text(project.output("export"))
    (scratch / "other").mkdir()
    (other := Project(scratch / "other")).ctx("init")
    other.ctx("import", scratch / "export.jsonl")
    assert other.call("kb.documents") == project.call("kb.documents")
    assert (len(cited(other, "nine")), cited(other, "five removed")) == (1, [])


def test_forgetting_a_source_erases_every_version_and_it_can_be_imported_again(project):
    add(project), add(project, GUIDE.replace("raw body", "headers"))
    [source] = project.call("kb.sources")["sources"]
    assert project.ctx("forget", source["sourceId"], "--yes")["status"] == "purged"
    left = b"".join(content or b"" for _, content in project.files().values())
    assert b"raw body" not in left and b"working days" not in left and b"guide.md" not in left
    assert add(project)["status"] == "added" and cited(project, "refund")
