"""Turn a command's flags into a database's URL, password and project name."""

import getpass
import os
import re
import sys
from typing import NamedTuple

from ctx_cli.declare import Arguments, read_stdin
from ctx_runtime.base.credentials import require_reference, secret_at
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.team.connection import KEPT_PASSWORD
from ctx_runtime.workspace.git import run_git


class Login(NamedTuple):
    url: str
    credential: str | None
    password: str | None


def login_from(url: str, given: Arguments) -> Login:
    """The URL is validated before anyone is asked for a password."""
    from ctx_actors.team.session import parameters_for

    parameters_for(url := url.strip())
    require_reference(reference := given.get("reference"), "--credential-ref", "password")
    if not given.get("passwordStdin"):
        return Login(url, reference or None, secret_at(reference, "password") if reference else None)
    if reference:
        raise InvalidRequest("give --password-stdin or --credential-ref, not both")
    password = getpass.getpass() if sys.stdin.isatty() else read_stdin().strip("\n")
    if not password or "\n" in password or "\0" in password:
        raise InvalidRequest("--password-stdin takes the password, alone on one line")
    return Login(url, KEPT_PASSWORD, password)


def project_name(root: str, given: Arguments) -> str:
    """By default the same in every clone, whatever its folder is called."""
    if (name := given.get("project")) is None:
        remote = (
            (run_git(root, "config", "remote.origin.url") or "").strip().rstrip("/\\").removesuffix(".git")
        )
        name = re.split(r"[/\\:]", remote.rstrip("/\\"))[-1] or os.path.basename(root)
        if within := (run_git(root, "rev-parse", "--show-prefix") or "").strip().rstrip("/"):
            name = f"{name}/{within}" if remote else name
    if not (name.strip() and name.isprintable() and len(name) <= 200):
        raise InvalidRequest("--project takes a name of up to 200 printable characters")
    return str(name.strip())
