"""The handlers of `ctx skills publish` and `fetch`."""

from pathlib import Path

from ctx_cli.declare import Arguments
from ctx_cli.hosts.core.installation import Site
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.registry import host_named
from ctx_cli.library.skill_folders import install, read_skill
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.library import Skill


def publish(client: StoreClient, arguments: Arguments) -> object:
    folder = Path(arguments["folder"]).resolve()
    files = [to_json(file) for file in read_skill(folder)]
    return client.call("skill.publish", {"files": files, "defaultName": folder.name})


def fetch(client: StoreClient, arguments: Arguments) -> object:
    host = host_named(arguments["host"])
    site = Site(Machine.current(), Path(client.place.worktree), "user" in arguments)
    if host.user_only and not site.user:
        raise InvalidRequest(f"{host.title} reads Skills only from your own folder; add --user")
    skill = from_json(client.call("skill.get", {"name": arguments["name"]}), Skill)
    return install(skill, host.installation(site).skill_folder.parent, None if site.user else site.project)
