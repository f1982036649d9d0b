"""How long a hook may take. Each of its waits is a share of that."""

import os

# Of the 2 s that a hook may take, the rest is for the interpreter to start on a busy machine.
_USUAL_SECONDS = 1.6
_MOST_SECONDS = 600


def hook_seconds() -> float:
    """A hook has nobody to tell of a value that makes no sense, and passes over it."""
    try:
        chosen = float(os.environ.get("CTX_HOOK_SECONDS") or _USUAL_SECONDS)
    except ValueError:
        return _USUAL_SECONDS
    return min(chosen, _MOST_SECONDS) if chosen > 0 else _USUAL_SECONDS
