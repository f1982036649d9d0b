"""Codex takes its API address and extra headers from the model provider that it is set to use."""

import json
from pathlib import Path

from ctx_cli.hosts.codex.host import HOST
from ctx_cli.hosts.core.changes import read_file
from ctx_cli.hosts.core.config.document import ConfigDocument
from ctx_cli.hosts.core.config.toml_text import TOML
from ctx_cli.hosts.core.config.tree import lookup
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.core.proxy import PROVIDERS, ProxyEdits, ProxyWiring, as_text
from ctx_gateway.files import TOKEN_HEADER
from ctx_runtime.base.errors import InvalidRequest

_CHATGPT = "https://chatgpt.com/backend-api/codex"


def _edits(settings: ConfigDocument, machine: Machine, address: str) -> ProxyEdits:
    name = as_text(settings.get(("model_provider",))) or "openai"
    own = ("model_providers", name)
    if upstream := as_text(settings.get((*own, "base_url"))):
        return ProxyEdits(upstream, {(*own, "base_url"): address}, (*own, "http_headers", TOKEN_HEADER))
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
        _CHATGPT if _signs_in_with_chatgpt(settings.path.with_name("auth.json")) else PROVIDERS["openai"]
    )
    return ProxyEdits(
        as_text(settings.get(("openai_base_url",))) or machine.environ.get("OPENAI_BASE_URL") or default,
        {("model_provider",): "ctx", **{(*ours, key): value for key, value in provider.items()}},
        (*ours, "http_headers", TOKEN_HEADER),
    )


def _signs_in_with_chatgpt(path: Path) -> bool:
    try:
        return as_text(lookup(json.loads(read_file(path) or b"{}"), ("auth_mode",))).startswith("chatgpt")
    except ValueError:
        return False


WIRING = ProxyWiring(lambda machine: HOST.user_folder(machine) / "config.toml", TOML, _edits)
