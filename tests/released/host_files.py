"""Record the files that `ctx setup` writes for every host, and put them back in another home folder."""

import hashlib
import json
import os
from pathlib import Path

from released.interfaces import CTX, ctx

HOSTS = (
    "claude",
    "codex",
    "gemini",
    "qwen",
    "qoder",
    "qoderwork",
    "cursor",
    "opencode",
    "hermes",
    "openclaw",
)
LAUNCHER = ".local/share/fluffy-context/bin/ctx"
# What the user had before, and must have again after uninstalling.
OWN_FILES = {
    "shop/.claude/settings.json": '{\n    "model": "opus"\n}\n',
    "shop/.codex/config.toml": '# Mine\nmodel = "o3"\n',
    "shop/.gemini/settings.json": '{\n  // Mine\n  "theme": "dark"\n}\n',
    ".hermes/config.yaml": "# Mine\nmodel: local\n",
    ".openclaw/openclaw.json": "{\n  // Mine\n  gateway: { port: 1234 },\n}\n",
}
_RECEIPTS = "ctx/integrations"


def record(home):
    """Both the project `home/shop` and the user are set up. A text that several files share is kept once."""
    _write(home, OWN_FILES)
    for scope in ((), ("--user",)):
        ctx(home / "shop", "setup", "--yes", "--host", ",".join(HOSTS), *scope)
    paths = {}
    for name, text in read(home).items():
        paths.setdefault(text, []).append(name)
    receipts = (path.read_text().replace(str(home), "@HOME@") for path in (home / _RECEIPTS).iterdir())
    return {
        "files": [{"paths": names, "text": text} for text, names in paths.items()],
        "receipts": sorted(receipts),
    }


def restore(recorded, home):
    """The launcher leads to today's ctx, as it does after an upgrade in place."""
    _write(home, {name: file["text"] for file in recorded["files"] for name in file["paths"]})
    for receipt in (text.replace("@HOME@", str(home)) for text in recorded["receipts"]):
        name = hashlib.sha256(os.fsencode(json.loads(receipt)["path"])).hexdigest()[:24]
        _write(home, {f"{_RECEIPTS}/{name}.json": receipt})
    (home / LAUNCHER).parent.mkdir(parents=True)
    (home / LAUNCHER).symlink_to(CTX)


def read(home):
    """The hosts' files: all but the stores, the launcher and the project's source."""
    others = ("ctx/", ".local/", "shop/.context", "shop/src/")
    names = (path.relative_to(home).as_posix() for path in sorted(home.rglob("*")) if path.is_file())
    return {name: (home / name).read_text("utf-8") for name in names if not name.startswith(others)}


def _write(home, files):
    for name, text in files.items():
        path = Path(home, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
