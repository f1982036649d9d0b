from ctx_cli.declare import SWITCH_ON, Command, Group, Remote
from ctx_cli.flags import argument, arguments, choice, number, switch, text

_PROJECT = text(
    "--project", "project", "Its name in the database (default: the repository's name).", metavar="NAME"
)
_LOGIN = [
    _PROJECT,
    switch("--password-stdin", "passwordStdin", "Read the password from stdin, or ask for it at a terminal."),
    text(
        "--credential-ref",
        "reference",
        "Where the password is: env:NAME or keyring:NAME.",
        metavar="REFERENCE",
    ),
]
_ELSEWHERE = [text("--url", "url", "The database, if not the connected one.", metavar="URL"), *_LOGIN]
_USER = switch("--user", "user", "Your own user and global Memory, not the project's.")
_LIMIT = number("--limit", "limit", "The most records in a list (default: 1,000).")

command = Group(
    "team",
    Command(
        "status",
        "team.sync.status",
        help="Say what would leave, what stays, and what waits.\n\nIt works before any team is connected.",
        example="ctx team status --format text",
        params=[_LIMIT, _USER],
        view="team.views.status",
        fails=lambda state: bool(state["problems"]),
    ),
    Command(
        "connect",
        "team.connection.connect",
        help="Share through a folder in Git, or through PostgreSQL.\n\n"
        "`git [DIR]` keeps one Markdown file for each shared record in DIR (default: .context/team), for you "
        "to commit. A postgresql:// URL names a database that `ctx team init` has set up. Either way "
        "the first sync follows at once.",
        example="ctx team connect git docs/memory\n"
        "ctx team connect postgresql://me@db.example/ctx --password-stdin",
        params=[
            argument("target", "git|URL"),
            argument("folder", "DIR", required=False),
            switch("--trust", "trust", "Put what the team shares in force at once. Never a rule."),
            *_LOGIN,
            _USER,
        ],
        view="team.views.synced",
    ),
    Command(
        "sync",
        "team.sync.sync",
        help="Pull the team's changes and push ours, now.\n\n"
        "A running service does this by itself. In Git, this also resolves files that have conflict markers.",
        example="ctx team connect git\nctx team sync --dry-run\nctx team sync",
        params=[
            switch("--dry-run", "dryRun", "Only list what would leave."),
            switch("--restore", "restore", "In Git, also write the files that are missing or old."),
            _LIMIT,
            _USER,
        ],
        view="team.views.synced",
        fails=lambda state: bool(state["problems"]),
    ),
    Command(
        "trust",
        "team.connection.trust",
        help="Put what this team shares in force, now and from now on.\n\nA rule still needs your approval.",
        example="ctx team connect git\nctx team trust",
        params=[switch("--revoke", "revoke", "Hold what arrives from now on for review again.")],
        view="team.views.trusted",
    ),
    Remote(
        "accept",
        "team.accept",
        help="Put single records from a team in force.\n\nMemory can also be approved in `ctx review`.",
        example="ctx team accept ID",
        params=[arguments("ids", "ID...")],
        view="team.views.accepted",
    ),
    Command(
        "share",
        "team.sync.share",
        help="Hand a task to the team, as it now stands.\n\nLater checkpoints stay until you share it again.",
        example="ctx team connect git\nctx team share ID",
        params=[argument("id", "ID")],
        view="team.views.handed_over",
    ),
    Command(
        "disconnect",
        "team.connection.disconnect",
        help="Stop sharing. Records stay, here and with the team.",
        example="ctx team disconnect",
        params=[_USER],
        view="team.views.status",
    ),
    Command(
        "init",
        "team.administration.init",
        help="Set a PostgreSQL database up, and add this project to it.\n\n"
        "Run it as the database's owner, who becomes the project's admin. Running it again changes nothing.",
        example="ctx team init postgresql://owner@db.example/ctx --password-stdin",
        params=[argument("url", "URL", required=False), *_LOGIN],
        view="team.views.members",
    ),
    Command(
        "grant",
        "team.administration.grant",
        help="Give a database login, or a group, a role in the project.",
        example="ctx team grant ci --role reader --url postgresql://owner@db.example/ctx",
        params=[
            argument("login", "LOGIN"),
            choice("--role", "role", "What it may do.", ("reader", "writer", "admin"), required=True),
            *_ELSEWHERE,
        ],
        view="team.views.members",
    ),
    Command(
        "revoke",
        "team.administration.grant",
        help="Take a login out of the project.",
        example="ctx team revoke ci --url postgresql://owner@db.example/ctx",
        params=[argument("login", "LOGIN"), *_ELSEWHERE],
        view="team.views.members",
    ),
    Command(
        "members",
        "team.administration.members",
        help="List the project's logins and their roles.",
        example="ctx team members --url postgresql://me@db.example/ctx",
        params=_ELSEWHERE,
        view="team.views.members",
    ),
    help="Share Memory with a team, or between your machines.",
    example="ctx team connect git",
    section=SWITCH_ON,
)
