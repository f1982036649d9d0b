import pytest

from ctx_ipc.host_event import TOOL_CALL, HookEvent
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.triggers import names_tool
from memory_calls import ask, govern, key, remember, waiting
from projects import editing

RULE = "Never rewrite shared history"
FORCED = "command:git push --force"


def verdict(project, tool="Bash", **arguments):
    event = HookEvent(TOOL_CALL, None, None, toolName=tool, toolInput=arguments)
    return ask(project, "hook.call", channel="hook", session="s", **event.fields).get("guard")


def test_a_guard_stops_a_call_every_time_and_refusing_wins_over_asking(routed):
    remember(routed, "Ask before pushing", type="rule", ask=["command:git push"])
    rule = remember(routed, RULE, type="rule", deny=[FORCED])
    routed.configure('[recall]\nmode = "manual"\n')
    assert [verdict(routed, command="git push --force") for _ in range(2)] == ["deny", "deny"]
    assert verdict(routed, command=["bash", "-lc", "git push"]) == "ask"
    assert verdict(routed, command="git status") is None
    long_script = f"echo {'a' * 50_000}\ngit push --force\necho {'b' * 50_000}"
    assert verdict(routed, command=long_script) == "deny"
    govern(routed, rule, "archive")
    assert verdict(routed, command="git push --force") == "ask"


def test_a_path_guard_sees_edits_patches_and_the_shell(served, home):
    (served.root / "db/migrations").mkdir(parents=True)
    (served.root / "db/migrations/1.sql").touch()
    remember(served, "Migrations are final", type="rule", deny=["edit:db/migrations/*.sql"])
    remember(served, "Keys are mine", type="rule", ask=["file:.env", "file:~/.keys/**", "edit:/srv/www"])
    path, lines = str(served.root / "db/migrations/1.sql"), "+x\n" * 3000
    patch = f"*** Begin Patch\n*** Add File: a\n{lines}*** Update File: db/migrations/1.sql\n{lines}"
    assert verdict(served, "Edit", file_path=path, old_string="a") == "deny"
    assert verdict(served, "apply_patch", command=patch) == "deny"
    assert verdict(served, command="rm 1.sql", workdir="db/migrations") == "deny"
    assert verdict(served, "Read", file_path=path) is None
    assert verdict(served, "Write", file_path="notes.md", content="db/migrations/1.sql .env") is None
    assert verdict(served, "read_file", absolute_path=str(home / ".keys/id")) == "ask"
    expected = {
        "deny": [
            *(f"{start} db/migrations/1.sql" for start in ("echo a >>", "sed -i s/a/b/", "git rm", "cp a")),
            *("cd db && tee migrations/2.sql", "rm -rf db", "rm db/*/*", "cp 2.sql db/migrations/"),
            "cat <<EOF > db/migrations/2.sql\nselect 1;\nEOF",
        ],
        "ask": [
            "cat app/.env",
            "wc < .env",
            "docker run --env-file=.env x",
            "cat $HOME/.keys/id",
            "touch /srv/www/a",
        ],
        None: [
            *(
                "cat db/migrations/1.sql > out",
                "cp db/migrations/1.sql /tmp",
                "(cd db) && rm migrations/1.sql",
            ),
            *("echo .env >> .gitignore", "git commit -m 'ignore .env'", "rm -rf dbx"),
        ],
    }
    found = {command: verdict(served, command=command) for each in expected.values() for command in each}
    assert found == {command: action for action, each in expected.items() for command in each}


@pytest.mark.parametrize(
    "pattern", ["run_query", "db/run_query", "mcp__db__run_query", "mcp_db_*", "db-run_*"]
)
def test_a_tool_is_matched_in_each_hosts_spelling(pattern):
    spellings = ("mcp__{}__{}", "mcp_{}_{}", "{}_{}", "{}-{}", "{}__{}", "MCP:{}:{}", "mcp__plugin_x_{}__{}")
    assert all(names_tool(pattern, spelling.format("db", "run_query")) for spelling in spellings)
    assert not any(names_tool(pattern, spelling.format("mail", "send")) for spelling in spellings)


def test_a_part_of_a_tools_own_name_is_not_its_name():
    assert not names_tool("query", "mcp__db__run_query")
    assert not names_tool("write", "todo_write")
    assert names_tool("mcp__*", "mcp_db_query") and not names_tool("mcp__*", "Bash")


def test_only_a_person_gives_a_guard_force_or_takes_it_away(served):
    proposed = remember(served, RULE, type="rule", deny=[FORCED], channel="mcp")
    assert verdict(served, command="git push --force") is None
    govern(served, proposed, "verify")
    remember(served, RULE, type="rule", deny=["command:ls"], channel="mcp")
    with pytest.raises(InvalidRequest, match="only the user"):
        ask(served, "memory.edit", channel="mcp", id=key(proposed), deny=[])
    assert (verdict(served, command="git push --force"), verdict(served, command="ls")) == ("deny", None)
    edited = served.ctx("edit", key(proposed), "--deny", "", "--ask", "tool:db/query")
    assert edited["guards"] == ["ask:tool:db/query"]
    assert (verdict(served, command="git push --force"), verdict(served, "mcp__db__query")) == (None, "ask")


def test_an_agents_shell_neither_makes_a_guard_nor_lifts_one(served):
    rule = remember(served, RULE, type="rule", deny=[FORCED])
    remember(served, "Never list", type="rule", deny=["command:ls"], channel="shell")
    with pytest.raises(InvalidRequest, match="only the user"):
        ask(served, "memory.edit", channel="shell", id=key(rule), deny=[])
    assert (verdict(served, command="git push --force"), verdict(served, command="ls")) == ("deny", None)


def test_a_guard_that_is_written_into_the_files_voids_the_approval(project):
    rule = remember(project, RULE, type="rule")
    with editing(project.store / "knowledge.json") as content:
        content["items"][0]["guards"] = ["deny:command:ls"]
    assert verdict(project, command="ls") is None
    assert waiting(project) == {key(rule): "unapproved_rule"}


def test_a_rule_of_the_user_guards_every_project(project):
    remember(project, RULE, type="rule", scope="user", deny=[FORCED])
    assert verdict(project, command="git push --force") == "deny"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"deny": [FORCED]}, "only a rule"),
        ({"type": "deadend", "ask": [FORCED]}, "only a rule"),
        ({"type": "rule", "deny": ["command:> .env"]}, "runs no program"),
        ({"type": "rule", "deny": ["git push"]}, "write command:WORDS"),
        ({"type": "rule", "deny": [FORCED], "sensitivity": "secret"}, "cannot be secret"),
    ],
)
def test_a_guard_that_could_never_hold_is_refused(project, arguments, message):
    with pytest.raises(InvalidRequest, match=message):
        remember(project, RULE, **arguments)
