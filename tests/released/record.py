"""Record what the installed ctx offers, in tests/fixtures/released-VERSION. Existing files are kept."""

import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import fluffy_context
from released import host_files, listing
from released.behaviour import BEHAVIOUR
from released.interfaces import FIXTURES, INTERFACES


def main():
    target = FIXTURES / f"released-{fluffy_context.__version__}"
    target.mkdir(exist_ok=True)
    for name, describe in (INTERFACES | BEHAVIOUR).items():
        if not (path := target / f"{name}.txt").exists():
            with _throwaway_home() as home:
                _save(path, listing.dumps(describe(home / "shop")))
    if not (path := target / "host_files.json").exists():
        with _throwaway_home() as home:
            _save(path, json.dumps(host_files.record(home), indent=2, ensure_ascii=False) + "\n")


@contextmanager
def _throwaway_home():
    """As in the tests: no variables of a host, and no service. It holds an empty folder, `shop`."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        (home / "shop").mkdir()
        variables = {"PATH": os.environ["PATH"], "HOME": str(home), "CTX_HOME": str(home / "ctx")}
        os.environ.clear()
        os.environ.update(variables, CTX_NO_WAKE="1", CTX_HOOK_SECONDS="60")
        yield home


def _save(path, text):
    path.write_text(text, "utf-8", newline="\n")
    print(f"wrote {path}")


if __name__ == "__main__":
    main()
