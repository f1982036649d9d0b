"""The hosts that ctx knows, loaded from their folders."""

from ctx_cli.hosts.core.host import Host
from ctx_cli.hosts.folders import load_from_hosts
from ctx_cli.hosts.hooks.adapters import folder_name
from ctx_runtime.base.errors import InvalidRequest

HOSTS: dict[str, Host] = dict(sorted(load_from_hosts("host", "HOST").items(), key=lambda item: item[1].rank))


def host_named(name: str) -> Host:
    if host := HOSTS.get(folder_name(name)):
        return host
    raise InvalidRequest(f"there is no host {name!r}; choose one of {', '.join(HOSTS)}")
