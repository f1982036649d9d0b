"""Codex as the extraction model.

The user's `config.toml` stays in force, since it may name their provider. So all in it that would start a
program is switched off by name.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from ctx_cli.hosts.codex.host import HOST
from ctx_cli.hosts.core.changes import read_file
from ctx_cli.hosts.core.config.document import ConfigDocument
from ctx_cli.hosts.core.config.toml_text import TOML
from ctx_cli.hosts.core.extraction import AgentAnswer, AgentCommand, Invocation
from ctx_cli.hosts.core.machine import Machine
from ctx_runtime.model.convert import Json

_FEATURES_OFF = ("hooks", "shell_tool", "multi_agent", "plugins", "apps", "view_image", "goals", "memories")


class CodexCommand(AgentCommand):
    program = "codex"
    login_variables = ("CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_CA_CERTIFICATE")

    def variables(self, machine: Machine) -> Iterator[str]:
        yield from super().variables(machine)
        config = _config(machine)
        provider = config.get("model_providers", {}).get(config.get("model_provider"), {})
        yield from filter(None, (provider.get("env_key"), *provider.get("env_http_headers", {}).values()))

    def invocation(self, machine: Machine, folder: Path, instructions: str, text: str) -> Invocation:
        settings = [
            *(f"features.{feature}=false" for feature in _FEATURES_OFF),
            *(f"mcp_servers.{name}.enabled=false" for name in _config(machine).get("mcp_servers", ())),
            *("web_search=disabled", "notify=[]", "project_doc_max_bytes=0"),
        ]
        arguments = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
        arguments += (word for setting in settings for word in ("-c", setting))
        return Invocation(arguments, f"{instructions}\n\nThe conversation:\n{text}")

    def answer(self, printed: str) -> AgentAnswer:
        events = [json.loads(line) for line in printed.split("\n") if line.startswith("{")]
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        usage = [event["usage"] for event in events if event["type"] == "turn.completed"][-1]
        said = [item["text"] for item in items if item["type"] == "agent_message"]
        return AgentAnswer(said[-1], usage["input_tokens"] + usage["output_tokens"])


def _config(machine: Machine) -> Json:
    path = HOST.user_folder(machine) / "config.toml"
    return dict(ConfigDocument(path, TOML, read_file(path)).data)


COMMAND = CodexCommand()
