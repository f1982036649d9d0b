from pathlib import Path

from ctx_cli.declare import MEMORY, Arguments, Command, Group, Remote
from ctx_cli.flags import argument, number, switch, text, words
from ctx_ipc.client import StoreClient

# The Skill that `ctx integrate` installs is one that every user has at hand.
_PUBLISH = "ctx integrate claude install --apply\nctx skills publish .claude/skills/ctx"


def _publish(client: StoreClient, arguments: Arguments) -> object:
    from ctx_cli.library.skill_folders import read_skill
    from ctx_runtime.model.convert import to_json

    folder = Path(arguments["folder"]).resolve()
    files = [to_json(file) for file in read_skill(folder)]
    return client.call("skill.publish", {"files": files, "defaultName": folder.name})


def _fetch(client: StoreClient, arguments: Arguments) -> object:
    from ctx_cli.hosts.core.installation import Site
    from ctx_cli.hosts.core.machine import Machine
    from ctx_cli.hosts.registry import host_named
    from ctx_cli.library.skill_folders import install
    from ctx_runtime.base.errors import InvalidRequest
    from ctx_runtime.model.convert import from_json
    from ctx_runtime.model.library import Skill

    host = host_named(arguments["host"])
    site = Site(Machine.current(), Path(client.place.worktree), "user" in arguments)
    if host.user_only and not site.user:
        raise InvalidRequest(f"{host.title} reads Skills only from your own folder; add --user")
    skill = from_json(client.call("skill.get", {"name": arguments["name"]}), Skill)
    return install(skill, host.installation(site).skill_folder.parent, None if site.user else site.project)


command = Group(
    "skills",
    Command(
        "publish",
        _publish,
        help="Store a Skill folder, with the SHA-256 of each file.",
        example=_PUBLISH,
        params=[argument("folder", "DIR")],
    ),
    Remote(
        "search",
        "skill.search",
        help="Find published Skills. With no query, list them.",
        example='ctx skills search "cut a release"',
        params=[words("query", "[QUERY]..."), number("--limit", "limit", "At most this many. Default: 20.")],
        view="library.views.skills",
    ),
    Command(
        "fetch",
        _fetch,
        help="Install a published Skill in a host's skill folder. Nothing foreign is overwritten.",
        example=f"{_PUBLISH}\nctx skills fetch ctx --host codex",
        params=[
            argument("name", "NAME"),
            text("--host", "host", "The agent host, as in `ctx integrate`.", metavar="HOST", required=True),
            switch("--user", "user", "In your own folder, for all projects."),
        ],
    ),
    Remote(
        "remove",
        "skill.remove",
        help="Withdraw a published Skill. Installed copies stay.",
        example=f"{_PUBLISH}\nctx skills remove ctx",
        params=[argument("name", "NAME")],
    ),
    help="Publish Skill folders, find them, and install them in a host.",
    example="ctx skills search",
    section=MEMORY,
)
