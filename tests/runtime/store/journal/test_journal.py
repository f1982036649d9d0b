import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctx_runtime.api.requests import Origin, prepare
from ctx_runtime.base.errors import StoreDamaged, Unavailable
from ctx_runtime.model.identity import sha256
from ctx_runtime.operations.execution import run_read, run_writes
from ctx_runtime.store.journal.stream import Stream
from projects import editing, opened
from v1_rules import assert_valid_v1

WORD = st.text(min_size=1, max_size=8).map(str.strip).filter(bool)
CHANGES = st.fixed_dictionaries(
    {}, optional={"progressSummary": WORD, "lastError": st.none() | WORD, "risks": st.lists(WORD, max_size=3)}
)
STEPS = st.lists(
    st.tuples(
        st.just("context.checkpoint"),
        st.builds(dict, CHANGES, title=st.sampled_from("ab"), absorbNotes=st.booleans()),
    )
    | st.tuples(st.just("note.add"), st.builds(dict, message=WORD))
    | st.tuples(st.just("memory.learn"), st.builds(dict, statement=WORD))
    | st.tuples(st.just("memory.deadend"), st.builds(dict, attempt=WORD)),
    max_size=6,
)


def segment(project):
    return project.store / "journal/records/000001.jsonl"


def notes(project):
    return [note["message"] for note in project.call("note.list")]


@pytest.fixture
def written(project):
    for message in ("first", "second", "third"):
        project.call("note.add", message=message)
    return project


@pytest.fixture
def request_for(project):
    origin, ids = Origin(worktree=str(project.root), cwd=str(project.root), channel="api"), iter(range(10**6))
    return lambda name, arguments: prepare(str(next(ids)), name, arguments, origin.caller())


def test_any_one_changed_byte_fails_the_check_and_names_the_line(written):
    sound, stream = segment(written).read_bytes(), Stream(written.layout.journal, "records")
    for at in range(len(sound)):
        segment(written).write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        line = sound[:at].count(b"\n") + 1
        with pytest.raises(StoreDamaged, match=f"000001.jsonl line {line}:"):
            stream.verify()
    assert "line 3" in written.refusal("journal", "verify")


def test_damage_stops_writes_while_reads_go_on(routed):
    for message in ("first", "second", "third"):
        routed.call("note.add", message=message)
    segment(routed).write_bytes(segment(routed).read_bytes().replace(b"second", b"secant"))
    with pytest.raises(StoreDamaged, match="line 2"):
        routed.call("note.add", message="fourth")
    assert notes(routed) == ["third", "second", "first"]
    routed.stop()
    shutil.rmtree(routed.layout.cache)
    routed.start()
    assert notes(routed) == ["third", "second", "first"]
    assert "line 2" in routed.ctx("status")["warnings"][0]


def test_a_torn_last_batch_is_quarantined_and_reported(written):
    with segment(written).open("ab") as file:
        file.write(b'{"hash":"0123')
    assert written.call("journal.verify")["eventCount"] == 3
    written.call("note.add", message="fourth")
    assert notes(written) == ["fourth", "third", "second", "first"]
    [kept] = written.store.glob("aside/*jsonl.????????????")
    assert kept.read_bytes() == b'{"hash":"0123' and "cut short" in written.ctx("status")["warnings"][0]


def test_an_erased_body_leaves_no_text_and_the_chain_still_verifies(written, home):
    [_, second, _] = written.call("note.list")
    old_copy = (written.store / "notes.json").read_bytes()
    with opened(written) as store:
        store.erase("records", [second["noteId"]])
    assert (
        b"second"
        not in written.journal_bytes() + next(home.glob("ctx/projects/*/backup/records/*")).read_bytes()
    )
    assert written.call("journal.verify")["eventCount"] == 4
    (written.store / "notes.json").write_bytes(old_copy)
    assert notes(written) == ["third", "first"]
    segment(written).write_bytes(b"".join(segment(written).read_bytes().splitlines(keepends=True)[:-1]))
    assert "line 2: its body is gone" in written.refusal("journal", "verify")


def test_the_chain_runs_on_through_new_segments(project, monkeypatch):
    monkeypatch.setattr("ctx_runtime.store.journal.stream.SEGMENT_BYTES", 1000)
    for number in range(9):
        project.call("note.add", message=str(number))
    assert len(list(project.store.glob("journal/records/*"))) == 5
    assert project.call("journal.verify")["eventCount"] == len(notes(project)) == 9
    (project.store / "journal/records/000003.jsonl").unlink()
    with pytest.raises(StoreDamaged, match="does not follow"):
        project.call("note.add", message="refused")


def test_a_store_of_a_newer_format_is_refused_untouched(written):
    with editing(written.store / "journal/store.json") as identity:
        identity["formatVersion"] = 2
    files = written.files()
    for operation, arguments in (("note.list", {}), ("note.add", {"message": "x"})):
        with pytest.raises(Unavailable, match="format version 2"):
            written.call(operation, **arguments)
    assert written.files() == files


def test_a_line_of_a_newer_format_is_refused_and_not_taken_for_damage(written):
    header = b'{"v":2,"seq":4}'
    with segment(written).open("ab") as file:
        file.write(b'{"hash":"%s","header":%s,"salt":"","body":{}}\n' % (sha256(header).encode(), header))
    before = written.journal_bytes()
    assert "format version 2" in written.refusal("note", "add", "x")
    assert written.journal_bytes() == before


def test_snapshots_replay_to_what_was_saved(project, request_for):
    with opened(project) as store:

        @settings(max_examples=30)
        @given(st.lists(CHANGES, max_size=6))
        def check(saves):
            first = request_for("context.checkpoint", {"new": True, "completed": ["start"]})
            saved = run_writes(store, [first])[0].unwrap()
            context, state = saved["context"]["id"], saved["snapshot"]["content"]
            for changes in saves:
                run_writes(store, [request_for("context.checkpoint", {"contextId": context, **changes})])[
                    0
                ].unwrap()
                state = state | changes
            resumed = run_read(
                store.index, request_for("context.resume", {"contextId": context, "includeDetails": True})
            )
            assert resumed.json["details"] == state
            expected[context] = state

        expected = {}
        check()
    assert assert_valid_v1(project.store) == expected


def test_the_index_rebuilt_from_the_journal_equals_the_live_one(project, request_for):
    def contents(store):
        listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('meta', 'v1_files')"
        tables = [name for (name,) in store.index.db.execute(listed)]
        return {name: sorted(map(repr, store.index.db.execute(f"SELECT * FROM {name}"))) for name in tables}

    with opened(project) as store:

        @settings(max_examples=20)
        @given(STEPS)
        def check(steps):
            for answer in run_writes(store, [request_for(*step) for step in steps]):
                if "knowledgeId" in (learned := answer.unwrap()):
                    verify = {"kind": "knowledge", "id": learned["knowledgeId"], "transition": "verify"}
                    run_writes(store, [request_for("memory.govern", verify)])[0].unwrap()
            live = contents(store)
            store.rebuild()
            assert contents(store) == live

        check()


def test_the_headers_hold_no_text(written):
    headers = [json.loads(line)["header"] for line in segment(written).read_bytes().splitlines()]
    assert [header["seq"] for header in headers] == [1, 2, 3] and "second" not in json.dumps(headers)
