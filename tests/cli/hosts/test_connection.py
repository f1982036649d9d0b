import json
import stat

import pytest

from ctx_cli.hosts.connection import outcome, plan_connect, plan_disconnect
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.doctor import examine_connections
from ctx_gateway import control, files
from ctx_gateway.proxy.upstreams import checked_upstream, read_connections
from ctx_runtime.base.errors import InvalidRequest

PORT = 40123
OWN = "https://llm.example/v1"
SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/config.toml",
    "openclaw": ".openclaw/openclaw.json",
}
CLAUDE = (
    '\ufeff{\r\n  "env": {\r\n    "ANTHROPIC_BASE_URL": "https://llm.example",\r\n'
    '    "ANTHROPIC_CUSTOM_HEADERS": "X-Team: private-value"\r\n  }\r\n}\r\n'
)
CODEX = f'# mine\nmodel_provider = "own"\n\n[model_providers.own]\nbase_url = "{OWN}"\n'
OPENCLAW = f"""// mine
{{
  models: {{ providers: {{ own: {{ baseUrl: "{OWN}", models: [] }} }} }},
  agents: {{ defaults: {{ model: {{ primary: 'own/m' }} }} }},
}}
"""


def machine(home):
    return Machine(home, home / "ctx", {}, None)


def connect(home, agent, upstream=None, port=PORT, apply=True):
    return outcome(plan_connect(agent, upstream, port, machine(home)), machine(home), apply=apply)


def disconnect(home, agent):
    return outcome(plan_disconnect(agent), machine(home), apply=True)


@pytest.mark.parametrize(
    ("agent", "before", "upstream"),
    [
        ("claude", CLAUDE, OWN),
        ("claude", '{"env": {}}', "https://api.anthropic.com/v1"),
        ("claude", None, "https://api.anthropic.com/v1"),
        ("codex", CODEX, OWN),
        ("codex", 'model = "m" # mine\n\n[tui]\ntheme = "x"\n', "https://api.openai.com/v1"),
        ("codex", CODEX + 'http_headers = { A = "b" }\n\n# next\n[tui]\n', OWN),
        ("codex", None, "https://api.openai.com/v1"),
        ("openclaw", OPENCLAW, OWN),
    ],
    ids=range(8),
)
def test_connecting_is_previewed_can_be_repeated_and_is_undone_exactly(home, agent, before, upstream):
    path = home / SETTINGS[agent]
    if before:
        path.parent.mkdir()
        path.write_bytes(before.encode())
    preview = json.dumps(connect(home, agent, apply=False))
    assert f"/a/{agent}" in preview and files.token() not in preview and "private-value" not in preview
    assert read_connections() == {} and path.exists() == bool(before)

    connect(home, agent)
    assert connect(home, agent)["changes"] == []
    connect(home, agent, port=PORT + 1)
    assert f"127.0.0.1:{PORT + 1}/a/{agent}" in path.read_text() and files.token() in path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert (read_connections()[agent].upstream, control.chosen_port()) == (upstream, PORT + 1)
    assert "private-value" not in str(read_connections())

    disconnect(home, agent)
    assert read_connections() == {}
    assert path.read_bytes() == before.encode() if before else not path.parent.exists()


def test_disconnecting_keeps_what_the_user_has_changed_since(home):
    connect(home, "claude")
    path = home / SETTINGS["claude"]
    settings = json.loads(path.read_text())
    path.write_text(json.dumps({"model": "m", "env": settings["env"] | {"ANTHROPIC_BASE_URL": OWN}}))
    disconnect(home, "claude")
    assert json.loads(path.read_text()) == {"model": "m", "env": {"ANTHROPIC_BASE_URL": OWN}}


@pytest.mark.parametrize(
    "url",
    [
        *(
            "http://llm.example/v1",
            "http://127.0.0.1.example/v1",
            "ftp://localhost",
            "llm.example",
            "https://",
        ),
        *("https://me:hunter2@llm.example", "https://llm.example?key=hunter2", "http://127.0.0.1:1/a/x/v1"),
    ],
)
def test_an_unsafe_upstream_is_refused_without_being_repeated(url):
    with pytest.raises(InvalidRequest) as refused:
        checked_upstream(url)
    assert "hunter2" not in str(refused.value)


def test_any_other_agent_is_recorded_and_told_its_address(project):
    result = project.ctx("connect", "Aider", "http://localhost:9/", "--port", PORT, "--apply")
    assert (result["address"], result["upstream"]) == (
        f"http://127.0.0.1:{PORT}/a/aider/v1",
        "http://localhost:9/v1",
    )
    assert "ctx gateway install" in result["next"][-1]
    assert project.text("disconnect", "aider", "--apply").strip() == "aider is disconnected."


def test_the_doctor_warns_of_an_agent_that_is_served_twice_or_not_at_all(project, home):
    def messages():
        return [finding.message for finding in examine_connections(project.root, machine(home))]

    assert messages() == []
    connect(home, "claude")
    assert ["no gateway is running" in message for message in messages()] == [True]
    project.ctx("integrate", "claude", "install", "--apply")
    assert "both the proxy and hooks serve Claude Code" in messages()[0]
