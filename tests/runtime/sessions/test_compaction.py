from hypothesis import given, settings
from hypothesis import strategies as st

from conversations import found, small_talk, store_turns
from ctx_runtime.model.turn import Turn
from ctx_runtime.sessions.compaction import movable
from ctx_runtime.sessions.summary import SUMMARY_CHARS, summarise, text_of
from ctx_runtime.text.strings import chars

# Exchanges, each a run of turns. In the last three, a result is a turn of its own, after its call.
_EXCHANGES = {
    "request": [{"role": "user"}],
    "answer": [{"role": "assistant"}],
    "whole call": [{"role": "tool", "tool": "Bash", "call": "ls"}],
    "waiting call": [{"role": "tool", "tool": "Bash", "call": "rm", "outcome": "pending"}],
    "call": [{"role": "assistant"}, {"role": "tool"}],
    "two calls": [{"role": "assistant"}, {"role": "assistant"}, {"role": "tool"}, {"role": "tool"}],
    "interrupted call": [{"role": "assistant"}, {"role": "user"}, {"role": "tool"}],
}
conversations = st.lists(st.sampled_from(list(_EXCHANGES)), max_size=30)


def turn(number, **fields):
    return Turn(turn_id=str(number), session="s", at="2026-08-01", origin="import", **fields)


@given(conversations, st.lists(st.integers(0, 40), min_size=1, max_size=3))
def test_no_compaction_parts_a_call_from_its_result_or_moves_the_last_request(names, keeps):
    exchanges = [
        [turn(f"{n}.{m}", **fields) for m, fields in enumerate(_EXCHANGES[name])]
        for n, name in enumerate(names)
    ]
    recent = [each for exchange in exchanges for each in exchange]
    requests = [each for each in recent if each.role == "user"]
    for keep in keeps:
        newest, moved = recent[max(len(recent) - keep, 0) :], movable(recent, keep)
        recent = [each for each in recent if each not in moved]
        assert all(len({each in recent for each in exchange}) == 1 for exchange in exchanges)
        assert all(each in recent for each in (*newest, *requests[-1:]))


def test_no_compaction_loses_a_pin(served):
    pins = [
        f"Never touch the table orders_{n} without a migration and a review by its owners" for n in range(20)
    ]
    for pin in pins:
        served.call("pin.add", statement=pin)
    served.call("context.checkpoint", title="Pay", progressSummary="long " * 900)
    sessions = iter(range(1000))

    @settings(max_examples=15)
    @given(conversations.filter(bool), st.text(min_size=1, max_size=400), st.integers(0, 9))
    def check(names, text, keep):
        session = f"chat-{next(sessions)}"
        said = [fields | {"text": f"say {text}"} for name in names for fields in _EXCHANGES[name]]
        store_turns(served, said, session=session)
        served.call("session.compact", id=session, keep=keep)
        pack = served.call("pack.compile", session)["text"]
        assert all(f"- {pin}\n" in pack + "\n" for pin in pins) and chars(pack) < 2200

    check()


@given(st.lists(st.text(max_size=600), max_size=40))
def test_a_summary_stays_within_its_size(texts):
    turns = [turn(n, role="user", text=f"{text} must {n}x {n}y {n}z" * 9) for n, text in enumerate(texts)]
    assert chars("\n".join(map(text_of, summarise(summarise([], turns[:20]), turns[20:])))) <= SUMMARY_CHARS


def test_compaction_keeps_what_is_still_needed_and_deletes_nothing(served):
    said = [
        {"role": "system", "text": "Answer in French."},
        {"role": "user", "text": "Hello. You must never retry a declined card."},
        {"role": "tool", "tool": "TodoWrite", "call": "todos", "openTasks": ["write the refund test"]},
        *small_talk(30),
        {"role": "user", "text": "Now drop the old table"},
        {"role": "tool", "tool": "Bash", "call": "psql -c 'drop table old'", "outcome": "pending"},
    ]
    store_turns(served, said)
    before = served.journal_bytes()
    planned = served.ctx("sessions", "compact", "chat", "--keep", "0", "--dry-run")
    assert (planned["status"], served.journal_bytes()) == ("planned", before)

    done = served.call("session.compact", id="chat", keep=0)
    assert done == planned | {"status": "compacted"} and (done["movedTurns"], done["recentTurns"]) == (31, 4)
    assert served.call("session.compact", id="chat", keep=0)["status"] == "unchanged"
    pack = served.call("pack.compile")["text"]
    for kept in ("in French", "never retry a declined", "write the refund test", "drop the old", "(pending)"):
        assert kept in pack
    assert found(served, "declined card")[0] == "1"
    assert served.journal_bytes().count(b"never retry") == 1


def test_compaction_happens_by_itself_past_the_threshold_and_survives_a_rebuild(project):
    store_turns(project, small_talk(60))
    assert project.call("session.show", id="chat")["session"]["recentTurns"] == 60
    store_turns(project, ["one more"], first=60)
    shown = project.call("session.show", id="chat")
    assert (shown["session"]["turns"], shown["session"]["recentTurns"]) == (61, 20) and shown["summary"]
    project.ctx("reindex")
    assert project.call("session.show", id="chat") == shown
