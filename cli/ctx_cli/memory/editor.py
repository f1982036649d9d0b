"""Open a text in the user's editor, and return what was saved."""

import os
import shlex
import subprocess
import tempfile

from ctx_cli.declare import text_of
from ctx_runtime.base.errors import InvalidRequest


def edited(text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="ctx-") as folder:
        path = os.path.join(folder, "memory.md")
        with open(path, "w", encoding="utf-8") as file:
            file.write(text + "\n")
        try:
            program = [word.strip('"') for word in shlex.split(editor, posix=os.name != "nt")]
            subprocess.run([*program, path], check=True)
            with open(path, "rb") as saved:
                return text_of("the edited text", saved.read())
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise InvalidRequest(f"the editor {editor!r} failed ({error}); nothing was changed") from None
