from ctx_cli.declare import MEMORY, Command, Group, Remote
from ctx_cli.flags import argument, number, switch, text, words

# The Skill that `ctx integrate` installs is one that every user has at hand.
_PUBLISH = "ctx integrate claude install --apply\nctx skills publish .claude/skills/ctx"


command = Group(
    "skills",
    Command(
        "publish",
        "library.skills.publish",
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
        "library.skills.fetch",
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
