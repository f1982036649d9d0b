"""`USER.md`: what the user says of themselves. The file is the truth, and is read as user-scope Memory."""

import os
import re

from ctx_runtime.base.system import read_file
from ctx_runtime.model.identity import sha256
from ctx_runtime.model.memory import Knowledge
from ctx_runtime.store.home import home
from ctx_runtime.text import front_matter
from ctx_runtime.text.encoding import Decoded, decode
from ctx_runtime.text.secrets import scrub

PROFILE_LIMIT = 64 * 1024
# The file keeps no times, and its Memories must be the same on every route.
_UNDATED = "1970-01-01T00:00:00.000Z"
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_BETWEEN = re.compile(r"\n\s*\n|^(?:[-*+]|\d+\.)[ \xa0]+|^(#{1,6}[ \xa0].*)", re.MULTILINE)


def profile_path() -> str:
    return os.path.join(home(), "USER.md")


def read_profile() -> Decoded:
    return decode(read_file(profile_path()) or b"")


def profile_memories() -> list[Knowledge]:
    """One for each paragraph or list item, with its heading before it. An unreadable file gives none."""
    try:
        body = front_matter.split(read_profile().text[:PROFILE_LIMIT])[1]
    except OSError:
        return []
    statements, heading = [], ""
    for number, part in enumerate(_BETWEEN.split(_COMMENT.sub("", body))):
        if number % 2:
            heading = part.strip("# \xa0") if part else heading
        elif words := part.strip():
            statements.append(scrub(f"{heading}: {words}" if heading else words))
    return [
        Knowledge(
            knowledge_id=f"profile-{sha256(statement.encode())[:12]}",
            kind="profile",
            statement=statement,
            scope="user",
            status="verified",
            confidence=1,
            source="user",
            sensitivity="private",
            created_at=_UNDATED,
            updated_at=_UNDATED,
        ).sealed()
        for statement in dict.fromkeys(statements)
    ]
