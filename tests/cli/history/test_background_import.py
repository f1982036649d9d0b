"""The service imports what hosts have kept, and never twice."""

import json
import subprocess

from conversations import files_holding
from ctx_runtime.base import clock
from ctx_runtime.model.events import TOMBSTONE, Event
from ctx_runtime.model.extraction import SESSION_ENDED
from ctx_runtime.sessions.events import about_session
from ctx_runtime.store.retention import retire_old
from planted_keys import planted_keys
from projects import FIXTURES, eventually, opened
from transcripts import claude_call, stored, write_claude

CHAT = [("user", "Why is the export slow?"), ("assistant", "It has no index.")]
SAID = [text for _, text in CHAT]


def hook(project, session, event, **fields):
    payload = {"session_id": session, "cwd": str(project.root), "prompt_id": "p", **fields}
    project.run("hook", "claude-code", event, stdin=json.dumps(payload).encode())


def import_now(project):
    return project.ctx("sessions", "import", "--host", "claude-code")


def test_history_is_imported_newest_first_and_followed_across_a_restart(served, scratch, home):
    folder = scratch / "claude"
    for session, age in (("older", 900), ("newest", 60), ("oldest", 9000)):
        write_claude(folder, served.root, session, CHAT, age)
    write_claude(folder, scratch / "other", "theirs", CHAT)
    empty = write_claude(folder, served.root, "empty", [])
    assert served.ctx("status")["pendingImports"] == 0

    # Only this command has the variable, and the service runs already.
    started = served.ctx("sessions", "import", "--background", env={"CLAUDE_CONFIG_DIR": str(folder)})
    assert started == {"pendingImports": 4}
    assert served.ctx("status", "--wait")["pendingImports"] == 0
    assert stored(served) == dict.fromkeys(("newest", "older", "oldest"), SAID)
    journal = served.journal_bytes()
    assert journal.index(b'"newest"') < journal.index(b'"older"') < journal.index(b'"oldest"')
    assert f"{empty.name}: it is empty" in served.output("doctor")

    served.kill()
    write_claude(folder, served.root, "older", [*CHAT, ("user", "Add one")])
    served.start()
    eventually(lambda: stored(served)["older"] == [*SAID, "Add one"])
    write_claude(home / ".claude", served.root / "src", "later", CHAT, age=0)
    eventually(lambda: stored(served).get("later") == SAID)


def test_a_conversation_that_is_going_on_is_pending_until_its_newest_turns_are_in(served, home):
    write_claude(home / ".claude", served.root, "live", CHAT, age=0, start=clock.now())
    served.ctx("sessions", "import", "--background")
    served.ctx("status", "--wait")
    assert stored(served) == {"live": SAID}


def test_a_file_that_the_store_refuses_is_named_and_holds_up_no_other(served, home):
    for session, age in (("before", 60), ("after", 900)):
        write_claude(home / ".claude", served.root, session, CHAT, age)
    odd = write_claude(home / ".claude", served.root, "odd", CHAT, age=300, start="0001-01-01T00:00:00Z")
    served.ctx("sessions", "import", "--background")
    served.ctx("status", "--wait")
    assert stored(served).items() >= {"before": SAID, "after": SAID}.items()
    assert odd.name in served.output("doctor")


def test_batches_are_small_while_an_agent_is_active(served, home):
    def requests_for(session):
        write_claude(home / ".claude", served.root, session, [("user", f"Step {n}") for n in range(100)])
        import_now(served)
        lines = [json.loads(line) for line in served.journal_bytes().splitlines() if b"turn.recorded" in line]
        return len(
            {line["header"]["request"] for line in lines if line["body"]["turn"]["session"] == session}
        )

    assert requests_for("alone") == 1
    hook(served, "s", "user-prompt", prompt="Why is the export slow?")
    assert requests_for("beside") > 2


def test_no_secret_of_a_transcript_reaches_the_store(served, home):
    log, secrets, lines = "collecting the next item\n" * 200, [], []
    for n, (pasted, secret) in enumerate(planted_keys().values()):
        secrets.append(secret)
        lines += [("user", f"Try {pasted} now"), ("assistant", f"I tried\n{pasted}")]
        lines += claude_call(
            f"a{n}", "Bash", {"command": f"run {pasted}"}, f"{log}Error: {pasted}\n{log}", True
        )
        lines += claude_call(f"b{n}", "Write", {"file_path": "a.txt", "content": pasted}, pasted)
        lines += claude_call(f"c{n}", "mcp__vault__get", {"query": pasted}, f"{pasted}\n{log}")
    write_claude(home / ".claude", served.root, "s", lines)
    assert import_now(served)["imported"] == 5 * len(secrets)
    held = b"".join(path.read_bytes() for path in served.store.rglob("*") if path.is_file()).lower()
    assert [secret for secret in secrets if secret[-16:].lower().encode() in held] == []


def test_waiting_without_a_service_is_refused(project, home):
    write_claude(home / ".claude", project.root, "s", CHAT)
    assert project.ctx("sessions", "import", "--background") == {"pendingImports": 1}
    assert "CTX_NO_WAKE" in project.refusal("status", "--wait")


def test_a_fork_adds_only_its_own_turns_whether_the_parent_was_imported_or_captured(served, home):
    served.ctx("capture", "enable")
    call = claude_call("toolu_0123456789abcdef", "Bash", {"command": "make"}, "built")
    live, now = [("user", "Build it"), *call], clock.now()
    served.call("turn.capture", turns=[_captured("live", now, role="user", text="Build it")])
    hook(served, "live", "tool-result", **_bash("toolu_0123456789abcdef", "make", "built"))
    eventually(lambda: len(stored(served)["live"]) == 2)
    for parent, lines in (("past", CHAT), ("live", live)):
        options = {"family": parent, "start": now}
        write_claude(home / ".claude", served.root, parent, lines, age=90, **options)
        write_claude(home / ".claude", served.root, f"{parent}-fork", [*lines, ("user", "Or not")], **options)
    write_claude(home / ".claude", served.root, "alike", CHAT)
    import_now(served)
    turns = stored(served)
    assert sorted(turns.pop("live")) == ["Build it", "make → built"]
    assert turns == {"past": SAID, "alike": SAID, "past-fork": ["Or not"], "live-fork": ["Or not"]}


def test_a_call_that_was_imported_while_it_ran_gets_its_result_from_the_hook(served, home):
    served.ctx("capture", "enable")
    write_claude(home / ".claude", served.root, "s", claude_call("t", "Bash", {"command": "make"}))
    import_now(served)
    hook(served, "s", "tool-result", **_bash("t", "make", "built"))
    eventually(lambda: stored(served) == {"s": ["make → built"]})


def test_what_was_erased_stays_so_under_any_id_and_after_its_tombstone_is_retired(served, home):
    served.ctx("capture", "enable")
    now, private = clock.now(), ("user", "The vault phrase is zebraquartz")
    turns = [
        _captured(session, now, role=role, text=text) for session in "ab" for role, text in (private, CHAT[1])
    ]
    served.call("turn.capture", turns=turns)
    served.ctx("sessions", "delete", "a")
    token = served.ctx("forget", "--query", "zebraquartz")["confirmToken"]
    served.ctx("forget", "--query", "zebraquartz", "--confirm", token)
    write_claude(home / ".claude", served.root, "c", [("user", "Ask zebraquartz")], age=90)
    import_now(served)
    served.ctx("sessions", "delete", "c")
    served.stop()
    with opened(served) as store:
        # One reading of the clock is not believed.
        assert [retire_old(store, clock.seconds_after(now, d * 86400))[-1].events for d in (100, 102)][-1]
        store.rebuild()

    unseen = ("assistant", "Looking for zebraquartz")
    write_claude(home / ".claude", served.root, "a", [private, unseen, CHAT[1]])
    write_claude(home / ".claude", served.root, "b", [private, CHAT[0]])
    write_claude(home / ".claude", served.root, "fork", [("user", "Ask zebraquartz")], family="c")
    import_now(served)
    assert stored(served) == {"b": [CHAT[0][1]]} and files_holding(served, "zebraquartz") == []


def test_a_stored_tombstone_s_hashes_still_bar_their_turns(project, home):
    """The hashes are a stored format: one for a session, a text in a session, and a copy in any session."""
    barred = json.loads((FIXTURES / "barred-imports-1.json").read_text())
    with opened(project) as store:
        store.write([Event("turns", TOMBSTONE, "turn-aaaaaaaaaaaa", barred)])
    for session in "abc":
        write_claude(home / ".claude", project.root, session, CHAT)
    import_now(project)
    assert stored(project) == {"b": SAID[1:], "c": SAID[:1]}


def test_a_captured_session_whose_tombstones_have_no_hashes_stays_deleted(project, home):
    turn = _captured("s", clock.now(), role="user", text=SAID[0])
    project.ctx("capture", "enable")
    project.call("turn.capture", turns=[turn])
    [row] = project.call("session.show", id="s")["turns"]
    with opened(project) as store:
        store.write(
            [about_session(SESSION_ENDED, "s", {}), Event("turns", TOMBSTONE, row["id"], {"erased": []})]
        )
    write_claude(home / ".claude", project.root, "s", CHAT)
    assert import_now(project)["known"] == 2 and stored(project) == {}


def test_old_conversations_are_kept_from_the_day_of_their_import(project, home):
    write_claude(home / ".claude", project.root, "s", CHAT, start="2020-01-01T00:00:00Z")
    import_now(project)
    with opened(project) as store:
        retire_old(store, clock.seconds_after(clock.now(), 86400))
    assert stored(project) == {"s": SAID}


def test_a_worktree_s_conversation_is_read_by_that_worktree_s_path_rules(served, scratch, home):
    tree = scratch / "feature"
    subprocess.run(["git", "worktree", "add", "-q", tree], cwd=served.root, check=True)
    read = claude_call("t", "Read", {"file_path": str(tree / ".env")}, "COLOUR=quokkafruit")
    write_claude(home / ".claude", tree, "s", read)
    broken = write_claude(home / ".claude", tree, "broken", [])
    report = import_now(served)
    assert report["imported"] == 1 and files_holding(served, "quokkafruit") == []
    assert report["unread"] == [{"file": str(broken), "reason": "it is empty"}]
    assert f"{broken}: it is empty" in served.refusal("sessions", "import", broken)


def _captured(session, at, **fields):
    return {"session": session, "sourceId": "p", "at": at, "host": "claude-code", **fields}


def _bash(call_id, command, output):
    arguments = {"tool_input": {"command": command}, "tool_response": output}
    return {"tool_name": "Bash", "tool_use_id": call_id, **arguments}
