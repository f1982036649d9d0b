"""The handlers of `ctx profile`, which reads and writes the user's USER.md."""

import os

from ctx_cli.declare import Arguments, read_stdin
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.system import make_folder, replace_file
from ctx_runtime.store.profile import PROFILE_LIMIT, profile_memories, profile_path, read_profile
from ctx_runtime.text.strings import well_formed


def show(_client: StoreClient, _: Arguments) -> object:
    text, _encoding, doubt = read_profile()
    shown = {"path": profile_path(), "text": text, "memories": len(profile_memories())}
    return shown | ({"warning": f"{profile_path()}: {doubt}"} if doubt else {})


def set_text(client: StoreClient, arguments: Arguments) -> object:
    if ("text" in arguments) == ("stdin" in arguments):
        raise InvalidRequest("give the text as an argument or with --stdin, one of the two")
    text = well_formed(arguments["text"] if "text" in arguments else read_stdin()).strip()
    if not text:
        raise InvalidRequest(f"the text is empty; to have no profile, delete {profile_path()}")
    if (saved := read_profile()).doubt and "append" in arguments:
        raise InvalidRequest(f"{profile_path()} was not changed: {saved.doubt}")
    before = saved.text.strip()
    data = (f"{before}\n\n{text}\n" if before and "append" in arguments else f"{text}\n").encode()
    if len(data) > PROFILE_LIMIT:
        raise InvalidRequest(f"the profile is over the limit of {PROFILE_LIMIT // 1024} KiB; shorten it")
    # It may be a link into the user's dotfiles.
    path = os.path.realpath(profile_path())
    make_folder(os.path.dirname(path), 0o700)
    replace_file(path, [data], mode=0o600)
    return show(client, arguments)
