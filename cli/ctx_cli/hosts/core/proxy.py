"""Which of a host's own settings send its model requests through the proxy."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from attrs import frozen

from ctx_cli.hosts.core.changes import read_file
from ctx_cli.hosts.core.config.document import Document, Syntax
from ctx_cli.hosts.core.config.json_text import JsonText
from ctx_cli.hosts.core.config.toml_text import TomlText
from ctx_cli.hosts.core.config.tree import ABSENT, KeyPath, lookup
from ctx_cli.hosts.core.installation import Site
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.registry import HOSTS
from ctx_gateway.files import TOKEN_HEADER
from ctx_runtime.base.errors import InvalidRequest

_PROVIDERS = {"anthropic": "https://api.anthropic.com/v1", "openai": "https://api.openai.com/v1"}
_CHATGPT = "https://chatgpt.com/backend-api/codex"


@frozen
class Edits:
    # Where the host's requests go now, if that can be told.
    upstream: str | None
    values: dict[KeyPath, Any]
    # The token is set there, or with `as_line` is added as one of the header lines that are there.
    token_path: KeyPath
    as_line: bool = False


@frozen
class Wiring:
    file: Callable[[Machine], Path]
    syntax: Syntax
    edits: Callable[[Document, Machine, str], Edits]


def _claude(settings: Document, machine: Machine, address: str) -> Edits:
    def variable(name: str) -> str:
        return _text(settings.get(("env", name))) or machine.environ.get(name, "")

    for cloud in ("BEDROCK", "VERTEX", "FOUNDRY"):
        if variable(f"CLAUDE_CODE_USE_{cloud}") not in ("", "0", "false"):
            raise InvalidRequest(
                f"Claude Code uses {cloud.title()} here, which the proxy does not speak; use hooks"
            )
    return Edits(
        variable("ANTHROPIC_BASE_URL") or _PROVIDERS["anthropic"],
        {("env", "ANTHROPIC_BASE_URL"): address.removesuffix("/v1")},
        ("env", "ANTHROPIC_CUSTOM_HEADERS"),
        as_line=True,
    )


def _codex(settings: Document, machine: Machine, address: str) -> Edits:
    name = _text(settings.get(("model_provider",))) or "openai"
    own = ("model_providers", name)
    if upstream := _text(settings.get((*own, "base_url"))):
        return Edits(upstream, {(*own, "base_url"): address}, (*own, "http_headers", TOKEN_HEADER))
    if name != "openai":
        raise InvalidRequest(f"Codex's provider {name} has no base_url in {settings.path}; give it one first")
    # A built-in provider takes no headers, so ours stands in for it, with the same sign-in.
    ours = ("model_providers", "ctx")
    provider = {
        "name": "OpenAI through ctx",
        "base_url": address,
        "wire_api": "responses",
        "requires_openai_auth": True,
    }
    default = (
        _CHATGPT if _signs_in_with_chatgpt(settings.path.with_name("auth.json")) else _PROVIDERS["openai"]
    )
    return Edits(
        _text(settings.get(("openai_base_url",))) or machine.environ.get("OPENAI_BASE_URL") or default,
        {("model_provider",): "ctx", **{(*ours, key): value for key, value in provider.items()}},
        (*ours, "http_headers", TOKEN_HEADER),
    )


def _signs_in_with_chatgpt(path: Path) -> bool:
    try:
        return _text(lookup(json.loads(read_file(path) or b"{}"), ("auth_mode",))).startswith("chatgpt")
    except ValueError:
        return False


def _openclaw(settings: Document, machine: Machine, address: str) -> Edits:
    model = lookup(settings.data, ("agents", "defaults", "model"))
    name, slash, _ = (_text(model) or _text(lookup(model, ("primary",)))).partition("/")
    if not slash:
        raise InvalidRequest(f"{settings.path} names no provider; set agents.defaults.model.primary first")
    own = ("models", "providers", name)
    values: dict[KeyPath, Any] = {(*own, "baseUrl"): address}
    if settings.get((*own, "models")) is ABSENT:
        values[(*own, "models")] = []
    upstream = _text(settings.get((*own, "baseUrl"))) or _PROVIDERS.get(name)
    return Edits(upstream, values, (*own, "headers", TOKEN_HEADER))


def _user_file(host: str, which: str) -> Callable[[Machine], Path]:
    return lambda machine: getattr(HOSTS[host].layout(Site(machine, machine.home, user=True)), which)


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


WIRINGS = {
    "claude": Wiring(_user_file("claude", "settings_path"), JsonText("json"), _claude),
    "codex": Wiring(_user_file("codex", "mcp_path"), TomlText(), _codex),
    "openclaw": Wiring(_user_file("openclaw", "mcp_path"), JsonText("json5"), _openclaw),
}
