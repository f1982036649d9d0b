"""Record what the installed ctx offers, in tests/fixtures/released-VERSION. Existing files are kept."""

import os
import tempfile
from pathlib import Path

import fluffy_context
from released import listing
from released.interfaces import FIXTURES, INTERFACES


def main():
    target = FIXTURES / f"released-{fluffy_context.__version__}"
    target.mkdir(exist_ok=True)
    for name, describe in INTERFACES.items():
        if (path := target / f"{name}.txt").exists():
            continue
        with tempfile.TemporaryDirectory() as scratch:
            home, folder = Path(scratch, "home").resolve(), Path(scratch, "shop").resolve()
            home.mkdir()
            folder.mkdir()
            _isolate(home)
            path.write_text(listing.dumps(describe(folder)), encoding="utf-8", newline="\n")
        print(f"wrote {path}")


def _isolate(home):
    """As in the tests: a throwaway home, no host's variables, and no service."""
    kept = {"PATH": os.environ["PATH"], "HOME": str(home), "CTX_HOME": str(home / "ctx")}
    os.environ.clear()
    os.environ.update(kept, CTX_NO_WAKE="1", CTX_HOOK_SECONDS="60")


if __name__ == "__main__":
    main()
