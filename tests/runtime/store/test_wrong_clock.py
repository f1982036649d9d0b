"""A clock that is far ahead for a while destroys nothing, and leaves the order of work as it was."""

import json

import pytest

from ctx_runtime.base import clock
from ctx_runtime.model.events import Event
from projects import opened

DAY = 86400


@pytest.fixture
def days_ahead(monkeypatch):
    real = clock.now
    return lambda days: monkeypatch.setattr(clock, "now", lambda: clock.seconds_after(real(), days * DAY))


@pytest.fixture
def talk(project, scratch):
    def say(text):
        turn = {"session": text, "id": "1", "role": "user", "at": clock.now(), "text": text}
        (file := scratch / "turns.jsonl").write_text(json.dumps(turn))
        project.ctx("sessions", "import", file)

    return say


def test_old_turns_go_only_when_a_second_reading_bears_out_the_first(project, talk, days_ahead):
    talk("marmalade")

    def is_kept_after(*readings):
        for days in readings:
            days_ahead(days)
            project.call("journal.compact")
        return b"marmalade" in project.journal_bytes()

    assert is_kept_after(365, 365.5, 0, 366.5, 5, 400, 6)
    assert is_kept_after(500)
    assert not is_kept_after(501.1)


def test_a_memory_is_not_expired_for_good(project, days_ahead):
    project.call("memory.remember", text="The freeze lasts a month", expires="30d")
    days_ahead(365)
    project.call("memory.remember", text="Payouts are weekly")
    days_ahead(0)
    assert len(project.call("memory.list", kind="knowledge")) == 2


def test_work_that_is_dated_ahead_is_not_the_newest_for_ever(project, days_ahead):
    for days, text in ((0, "before"), (365, "meanwhile"), (0, "after")):
        days_ahead(days)
        project.call("context.checkpoint", title=text, progressSummary=text, new=True)
        project.call("note.add", message=text)
    assert [note["message"] for note in project.call("note.list")] == ["after", "meanwhile", "before"]
    assert [c["title"] for c in project.ctx("context", "list")["contexts"]] == [
        "after",
        "meanwhile",
        "before",
    ]


def test_a_line_that_is_dated_ahead_does_not_hold_up_retention(project, days_ahead):
    for days, word in ((9000, "marmalade"), (0, "quince")):
        days_ahead(days)
        with opened(project) as store:
            store.write([Event("activity", "test.noted", word, {})], at=clock.now())
    assert b"quince" in project.journal_bytes()
    for days in (400, 402):
        days_ahead(days)
        project.call("journal.compact")
    assert b"quince" not in project.journal_bytes()
