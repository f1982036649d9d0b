"""The owner marker, `fluffy-context:1:<hash>`, which is in each entry and file that ctx installs.

The hash is that of the entry or file itself, with the marker blanked. So a fresh clone or a later release
can tell ours from somebody else's, and unchanged from edited, with no record of the installation.
"""

import hashlib
import json
import re
from enum import StrEnum
from typing import Any

# The number is the version of the marker and of the way its hash is taken.
_OWNER = "fluffy-context:1:"
_MARKER = re.compile(rf"{_OWNER}[0-9a-f]{{12}}")
BLANK = _OWNER + "0" * 12


class PartState(StrEnum):
    MISSING = "missing"
    CURRENT = "current"
    OUTDATED = "outdated"  # Ours and unchanged, but not what this release writes.
    EDITED = "edited"  # Does our job, and was changed or written by hand. Never touched.
    CONFLICT = "conflict"  # Somebody else's, under the name that we need.

    @property
    def is_ours(self) -> bool:
        return self in (PartState.CURRENT, PartState.OUTDATED)

    @property
    def is_present(self) -> bool:
        return self.is_ours or self is PartState.EDITED


def with_marker(value: Any) -> Any:
    """Fill in the `BLANK` marker in a text or a JSON value."""
    return json.loads(json.dumps(value).replace(BLANK, _marker_for(value)))


def is_marked(value: Any) -> bool:
    return _MARKER.search(_canonical(value)) is not None


def state_of(found: Any, wanted: Any) -> PartState:
    """The state of a part that exists, given what this release would write in its place."""
    if found == wanted:
        return PartState.CURRENT
    if not is_marked(found):
        return PartState.CONFLICT
    return PartState.OUTDATED if _marker_for(found) in _canonical(found) else PartState.EDITED


def _marker_for(value: Any) -> str:
    blanked = _MARKER.sub(BLANK, _canonical(value))
    return _OWNER + hashlib.sha256(blanked.encode()).hexdigest()[:12]


def _canonical(value: Any) -> str:
    try:
        return json.dumps(value, sort_keys=True, default=str)
    except TypeError:
        # YAML allows keys of mixed kinds, which no entry of ours has.
        return repr(value)
