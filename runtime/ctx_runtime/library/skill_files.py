"""Validate, pack and unpack a Skill's files.

They are checked when published and again before they are installed, since a Skill may come from a team. No
path may lead out of the Skill's folder on any supported file system.
"""

import base64
import re
from collections.abc import Sequence

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.library.catalogue import folded
from ctx_runtime.model.identity import sha256
from ctx_runtime.model.library import SkillFile

ENTRY = "SKILL.md"
# Written beside an installed Skill's files, to tell them from anyone else's.
RECEIPT = ".ctx-skill.json"
MOST_FILES, MOST_BYTES = 500, 4 * 1024 * 1024

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
# What some file system would read as another place than the path says.
_UNSAFE_PART = re.compile(
    r"""|.*[. ]|.*[\\:*?"<>|].*|\.git|git~\d|(con|prn|aux|nul|com\d|lpt\d)(\..*)?""", re.IGNORECASE
)


def require_name(name: object) -> str:
    if not (isinstance(name, str) and len(name) <= 64 and _NAME.fullmatch(name)):
        raise InvalidRequest(
            f"a Skill's name is up to 64 lowercase letters, digits and hyphens, not {str(name)[:80]!r}"
        )
    return name


def stays_inside(path: str) -> bool:
    return (
        path.isprintable()
        and folded(path) != RECEIPT
        and not any(map(_UNSAFE_PART.fullmatch, path.split("/")))
    )


def packed(path: str, data: bytes, executable: bool) -> SkillFile:
    try:
        text, encoded = data.decode(), None
    except UnicodeDecodeError:
        text, encoded = None, base64.b64encode(data).decode()
    return SkillFile(path=path, sha256=sha256(data), text=text, base64=encoded, executable=executable)


def unpacked(files: Sequence[SkillFile]) -> dict[str, bytes]:
    """The bytes of each file, once every path is known to stay inside and every hash to match."""
    contents: dict[str, bytes] = {}
    taken = [folded(file.path) for file in files]
    for file in files:
        if not stays_inside(file.path):
            raise InvalidRequest(f"the path {file.path[:200]!r} would not stay inside the Skill's folder")
        if sum(f"{other}/".startswith(f"{folded(file.path)}/") for other in taken) > 1:
            raise InvalidRequest(f"the path {file.path!r} clashes with another, if case is ignored")
        try:
            data = base64.b64decode(file.base64) if file.base64 else (file.text or "").encode()
        except ValueError:
            data = None
        if data is None or sha256(data) != file.sha256:
            raise InvalidRequest(f"{file.path} does not match its SHA-256; publish the Skill again")
        contents[file.path] = data
    if ENTRY not in contents:
        raise InvalidRequest(f"a Skill needs a {ENTRY} at the top of its folder")
    require_size(len(contents), sum(map(len, contents.values())))
    return contents


def require_size(files: int, size: int) -> None:
    if files > MOST_FILES or size > MOST_BYTES:
        raise InvalidRequest(f"a Skill may have {MOST_FILES} files and {MOST_BYTES >> 20} MiB; this has more")
