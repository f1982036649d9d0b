import pytest

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.model.scope import FIELDS_BEYOND_V1
from ctx_runtime.store.creation import initialize
from hook_calls import Conversation
from memory_calls import ask, govern, key, recalled, relayed, remember
from projects import Project, editing, services_under

CLAIM = "Quarterly invoices round half to even"


@pytest.fixture
def nowhere(scratch):
    (scratch / "nowhere").mkdir()
    return Project(scratch / "nowhere")


def test_narrow_memory_reaches_only_its_own_turn_session_or_agent(routed):
    ids = {
        s: key(remember(routed, f"{CLAIM} {s}", scope=s, scopeId="x")) for s in ("turn", "session", "agent")
    }
    assert recalled(routed, CLAIM, session="y", host="y") == []
    assert recalled(routed, CLAIM, session="x") == [ids["session"]]
    assert recalled(routed, CLAIM, host="x") == [ids["agent"]]
    assert recalled(routed, CLAIM, scope="turn", scopeId="x") == [ids["turn"]]
    assert Conversation(routed, "y").prompt(CLAIM, promptId="z") == ""
    assert ids["session"] in Conversation(routed, "x").prompt(CLAIM)
    with pytest.raises(NotFound):
        ask(routed, "search.get", channel="mcp", session="y", id=ids["session"])


def test_user_memory_is_recalled_everywhere_and_nothing_else_is(routed, nowhere, scratch, home):
    (scratch / "other").mkdir()
    other = Project(scratch / "other")
    initialize(other.layout)
    assert recalled(routed, CLAIM) == []
    mine, everyones = (
        remember(other, CLAIM, scope="user"),
        remember(nowhere, "Invoices are PDFs", scope="global"),
    )
    remember(other, f"{CLAIM} here")
    other.verified(f"{CLAIM} by label", scope="user")
    for project in (routed, nowhere):
        assert recalled(project, CLAIM) == [key(mine), key(everyones)]
        assert len(ask(project, "memory.browse")["memories"]) == 2
    assert key(mine) in Conversation(routed).prompt(CLAIM)
    assert CLAIM.encode() not in routed.journal_bytes() and not services_under(home)
    assert not nowhere.store.exists()
    ask(routed, "memory.edit", id=key(mine), text="Invoices round down")
    assert "round down" in routed.call("manifest.compile", query="invoices")["text"]
    govern(routed, mine, "archive")
    ask(routed, "forget.one", channel="mcp", id=key(everyones), confirm=key(everyones))
    assert recalled(routed, "invoices") == []


def test_a_users_rule_opens_sessions_in_a_project_and_outside_any(project, nowhere):
    rule = nowhere.ctx("remember", "Answer in French", "--type", "rule", "--scope", "user")
    assert key(rule) in Conversation(project).start()
    text = relayed(nowhere, "session-start")
    assert key(rule) in text and "checkpoint" not in text


def test_superseding_user_memory_from_a_project_stays_with_the_user(project, nowhere):
    old = remember(project, "I like tabs", scope="user")
    new = remember(project, "I like spaces", supersedes=[key(old)])
    assert new["scope"] == "user" and recalled(nowhere, "tabs spaces") == [key(new)]


def test_no_caller_widens_a_scope(project):
    narrow, wide = remember(project, CLAIM, scope="session", scopeId="x"), remember(project, "Another claim")
    for operation, arguments in [
        ("memory.edit", {"id": key(narrow), "scope": "project"}),
        ("memory.edit", {"id": key(narrow), "scopeId": "y"}),
        ("memory.edit", {"id": key(wide), "scope": "user"}),
        ("memory.merge", {"ids": [key(wide), key(narrow)]}),
        ("memory.remember", {"text": "New", "scope": "project", "supersedes": [key(narrow)]}),
        ("decision.add", {"text": "New", "scope": "project", "restsOn": [key(narrow)]}),
    ]:
        with pytest.raises(InvalidRequest, match=r"never widened|none moves there"):
            ask(project, operation, **arguments)
    assert ask(project, "decision.add", text="New", restsOn=[key(narrow)])["scopeId"] == "x"
    assert ask(project, "memory.edit", id=key(wide), scope="agent", scopeId="codex")["scope"] == "agent"


def test_an_outside_edit_neither_widens_a_scope_nor_lowers_a_guard(project):
    memory = remember(project, CLAIM, scope="session", scopeId="x", sensitivity="secret", source="web")
    with editing(project.store / "knowledge.json") as content:
        [item] = content["items"]
        item |= {"statement": "Reworded", "scope": "project", "sensitivity": "normal", "trust": "high"}
        del item["scopeId"]
    now = ask(project, "memory.history", id=key(memory))["record"]
    assert [now[name] for name in ("statement", "scopeId", "sensitivity", "trust")] == [
        "Reworded",
        "x",
        "secret",
        "low",
    ]


def test_a_secret_is_shown_to_the_user_and_to_no_agent(routed):
    memory = remember(routed, CLAIM, sensitivity="secret", triggers=["keyword:invoices"])
    assert recalled(routed, CLAIM) == [key(memory)]
    seen = [
        Conversation(routed).prompt(CLAIM),
        ask(routed, "manifest.compile", query="invoices"),
        ask(routed, "context.orient", query="invoices"),
        *(ask(routed, name, channel="mcp", query="invoices") for name in ("search.query", "memory.recall")),
        ask(routed, "memory.list", channel="mcp", kind="knowledge"),
        remember(routed, "Quarterly invoices never round half to even", channel="mcp").get("similar"),
    ]
    assert "half" not in str(seen)
    with pytest.raises(InvalidRequest):
        ask(routed, "memory.edit", channel="api", id=key(memory), sensitivity="normal")
    with pytest.raises(InvalidRequest, match="is secret"):
        govern(routed, memory, "verify", channel="gateway")


def test_a_tool_that_knows_only_the_v1_keys_drops_none_of_ours(project):
    memory = project.call("memory.learn", statement=CLAIM, expires="2999-01-01", triggers=["tool:Bash"])
    with editing(project.store / "knowledge.json") as content:
        known = {k: v for k, v in content["items"][0].items() if k not in (*FIELDS_BEYOND_V1, "revision")}
        content["items"] = [known | {"status": "verified", "updatedAt": "2998-01-01T00:00:00.000Z"}]
    now = ask(project, "memory.history", id=key(memory))["record"]
    assert (now["status"], now["expiresAt"], now["triggers"]) == (
        "verified",
        memory["expiresAt"],
        ["tool:Bash"],
    )


def test_user_memory_is_forgotten_by_its_words_and_reconcile_looks_there_too(project, home):
    memory = remember(project, "A claim", scope="user", tags=["heliotrope"])
    plan = project.ctx("forget", "--user", "--query", "heliotrope")
    assert plan["ids"] == [key(memory)]
    ask(project, "forget.records", ids=plan["ids"], yes=True)
    assert project.ctx("reconcile")["status"] == "purged"
    assert not [path for path in home.rglob("*") if path.is_file() and b"heliotrop" in path.read_bytes()]
