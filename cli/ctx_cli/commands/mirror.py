from pathlib import Path

from ctx_cli.declare import SWITCH_ON, Arguments, Command, Group, Remote
from ctx_cli.flags import argument
from ctx_ipc.client import Client
from ctx_runtime.errors import CtxError, InvalidRequest


def _enable(client: Client, arguments: Arguments) -> object:
    from ctx_cli.consent import choose
    from ctx_runtime.settings import MIRROR, MIRROR_FOLDER

    if "folder" in arguments:
        choose(client, MIRROR_FOLDER, _folder(Path(arguments["folder"]), Path(client.place.worktree)))
    choose(client, MIRROR, True)
    try:
        return client.call("mirror.sync", {"restore": True})
    except CtxError:
        choose(client, MIRROR, False)
        raise


def _folder(given: Path, worktree: Path) -> str:
    """One that seems to be in the project is kept relative, so that a link cannot lead it out unseen."""
    import os

    folder = Path(os.path.abspath(given))
    if folder.exists() and not folder.is_dir():
        raise InvalidRequest(f"{given} is a file; name a folder")
    if worktree.resolve().is_relative_to(folder.resolve()):
        raise InvalidRequest(
            "every Markdown file in the mirror becomes a Memory; give it a folder of its own"
        )
    return folder.relative_to(worktree).as_posix() if folder.is_relative_to(worktree) else str(folder)


def _disable(client: Client, _: Arguments) -> object:
    from ctx_cli.consent import choose
    from ctx_runtime.settings import MIRROR

    choose(client, MIRROR, False)
    return client.call("mirror.sync")


command = Group(
    "mirror",
    Command(
        "enable",
        _enable,
        help="Keep one Markdown file for each Memory in DIR (default: .context/memory), and take edits in.",
        example="ctx mirror enable docs/memory",
        params=[argument("folder", "DIR", required=False)],
        view="markdown.mirror",
    ),
    Command(
        "disable",
        _disable,
        help="Stop reading and writing the files. They stay where they are.",
        example="ctx mirror disable",
        view="markdown.mirror",
    ),
    Remote(
        "status",
        "mirror.sync",
        help="Take in waiting edits, and say where the mirror is and which files are broken.",
        example="ctx mirror status",
        view="markdown.mirror",
        fails=lambda state: bool(state["broken"]),
    ),
    Remote(
        "sync",
        "mirror.sync",
        fixed={"restore": True},
        help="Also write again the files that are missing or hold an old revision.",
        example="ctx mirror enable\nctx mirror sync",
        view="markdown.mirror",
    ),
    help="Memory as Markdown files that people can edit, add to and keep in Git.",
    example="ctx mirror enable",
    section=SWITCH_ON,
)
