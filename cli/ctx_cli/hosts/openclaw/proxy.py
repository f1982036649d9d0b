"""OpenClaw takes its API address and extra headers from the provider of its default model."""

from typing import Any

from ctx_cli.hosts.core.config.document import ConfigDocument
from ctx_cli.hosts.core.config.json_text import JSON5
from ctx_cli.hosts.core.config.tree import ABSENT, KeyPath, lookup
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.core.proxy import PROVIDERS, ProxyEdits, ProxyWiring, as_text
from ctx_cli.hosts.openclaw.host import HOST
from ctx_gateway.files import TOKEN_HEADER
from ctx_runtime.base.errors import InvalidRequest


def _edits(settings: ConfigDocument, machine: Machine, address: str) -> ProxyEdits:
    model = lookup(settings.data, ("agents", "defaults", "model"))
    name, slash, _ = (as_text(model) or as_text(lookup(model, ("primary",)))).partition("/")
    if not slash:
        raise InvalidRequest(f"{settings.path} names no provider; set agents.defaults.model.primary first")
    own = ("models", "providers", name)
    values: dict[KeyPath, Any] = {(*own, "baseUrl"): address}
    if settings.get((*own, "models")) is ABSENT:
        values[(*own, "models")] = []
    upstream = as_text(settings.get((*own, "baseUrl"))) or PROVIDERS.get(name)
    return ProxyEdits(upstream, values, (*own, "headers", TOKEN_HEADER))


WIRING = ProxyWiring(HOST.config_file, JSON5, _edits)
