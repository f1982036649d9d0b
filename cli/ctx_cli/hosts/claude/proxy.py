"""Claude Code takes its API address and extra headers from `env` in the user's settings."""

from ctx_cli.hosts.claude.host import HOST
from ctx_cli.hosts.core.config.document import ConfigDocument
from ctx_cli.hosts.core.config.json_text import JSON
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.core.proxy import PROVIDERS, ProxyEdits, ProxyWiring, as_text
from ctx_runtime.base.errors import InvalidRequest


def _edits(settings: ConfigDocument, machine: Machine, address: str) -> ProxyEdits:
    def variable(name: str) -> str:
        return as_text(settings.get(("env", name))) or machine.environ.get(name, "")

    for cloud in ("BEDROCK", "VERTEX", "FOUNDRY"):
        if variable(f"CLAUDE_CODE_USE_{cloud}") not in ("", "0", "false"):
            raise InvalidRequest(
                f"Claude Code uses {cloud.title()} here, which the proxy does not speak; use hooks"
            )
    return ProxyEdits(
        variable("ANTHROPIC_BASE_URL") or PROVIDERS["anthropic"],
        {("env", "ANTHROPIC_BASE_URL"): address.removesuffix("/v1")},
        ("env", "ANTHROPIC_CUSTOM_HEADERS"),
        as_line=True,
    )


WIRING = ProxyWiring(lambda machine: HOST.user_folder(machine) / "settings.json", JSON, _edits)
