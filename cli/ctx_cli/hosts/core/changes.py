"""Changes to files, which are shown as a diff or applied all together or not at all.

A change holds the whole content before and after. So planning writes nothing, a file that another program
changed since the plan is noticed and left alone, and a failure is undone by writing the old content back.
"""

import difflib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

from ctx_runtime.base import system
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.text.encoding import decode_saved

_CREDENTIAL = re.compile(
    r"""((?:key|token|secret|password|authorization)["']? *[:=] *)(?:"[^"\n]*"|'[^'\n]*')""", re.IGNORECASE
)


@frozen
class Symlink:
    target: Path


Content = bytes | Symlink | None


@frozen
class FileEdit:
    """A content of None means no file. A deletion also removes the folders below `keep` that it empties."""

    path: Path
    before: Content
    after: Content
    # A new file is readable by its owner alone.
    private: bool = False
    keep: Path | None = None

    @property
    def kind(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "modify"

    def diff(self) -> str:
        """Often read by an agent, so it has no lines of context and hides what looks like a credential."""
        before, after, name = _lines(self.before), _lines(self.after), str(self.path)
        lines = difflib.unified_diff(before, after, name, name, n=0, lineterm="")
        return _CREDENTIAL.sub(r'\1"***"', "\n".join(lines))


def read_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InvalidRequest(f"cannot read {path}: {error.strerror}") from error


def read_link(path: Path) -> Content:
    return Symlink(path.readlink()) if path.is_symlink() else read_file(path)


def existing_folder(path: Path) -> Path:
    """The nearest folder above `path` that exists."""
    return next(folder for folder in path.parents if folder.exists())


def back_up(changes: Sequence[FileEdit], backups: Path) -> Path | None:
    """Copy each file that is about to change into a new private folder, under its whole path."""
    saved = {change.path: change.before for change in changes if isinstance(change.before, bytes)}
    if not saved:
        return None
    try:
        system.make_folder(str(backups))
        folder = Path(tempfile.mkdtemp(prefix=f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-", dir=backups))
        system.inherit_owner(str(folder))
        for path, content in saved.items():
            copy = folder.joinpath(re.sub(r"\W", "", path.drive), *path.parts[1:])
            _write(copy, content, private=True)
    except OSError as error:
        raise Unavailable(f"cannot back up to {backups}: {error.strerror}; nothing was changed") from error
    return folder


def apply_all(changes: Sequence[FileEdit]) -> None:
    """On any failure, an interrupt included, every file gets its old content back."""
    done: list[tuple[FileEdit, Path]] = []
    try:
        for change in changes:
            found = read_link(change.path) if isinstance(change.after, Symlink) else read_file(change.path)
            if found != change.before:
                raise Unavailable(f"{change.path} changed meanwhile, so nothing was changed; run this again")
            done.append((change, existing_folder(change.path)))
            _set(change, change.after, change.keep)
    except BaseException as error:
        stuck = _roll_back(done)
        if isinstance(error, OSError) or stuck:
            outcome = f"restore from the backup: {', '.join(stuck)}" if stuck else "nothing was changed"
            reason = getattr(error, "strerror", None) or "interrupted"
            raise Unavailable(f"cannot write {change.path}: {reason}; {outcome}") from error
        raise


def _roll_back(done: Sequence[tuple[FileEdit, Path]]) -> list[str]:
    """Return the files that could not be restored. The last change is the one that was never made."""
    stuck = []
    for change, keep in reversed(done):
        try:
            _set(change, change.before, keep)
        except OSError:
            if change is not done[-1][0]:
                stuck.append(str(change.path))
    return stuck


def _set(change: FileEdit, content: Content, keep: Path | None) -> None:
    # Writing to what a link points at is what keeps a linked configuration a link.
    path = change.path if isinstance(change.after, Symlink) else Path(os.path.realpath(change.path))
    if isinstance(content, bytes):
        _write(path, content, private=change.private)
        return
    path.unlink(missing_ok=True)
    if content:
        system.make_folder(str(path.parent))
        path.symlink_to(content.target)
        return
    for folder in change.path.parents:
        if keep not in folder.parents or folder.is_symlink():
            break
        # Python leaves its compiled copy of a plugin beside it.
        if os.listdir(folder) == ["__pycache__"]:
            shutil.rmtree(folder / "__pycache__")
        if os.listdir(folder):
            break
        folder.rmdir()


def _write(path: Path, content: bytes, *, private: bool) -> None:
    system.make_folder(str(path.parent))
    exists = path.exists()
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(0, "it is read-only")
    mode = stat.S_IMODE(path.stat().st_mode) if exists else 0o600 if private else 0o666
    system.replace_file(str(path), [content], mode=mode)
    if exists:
        # The umask may have narrowed it.
        path.chmod(mode)


def _lines(content: Content) -> list[str]:
    if isinstance(content, Symlink):
        return [f"link to {content.target}"]
    return decode_saved(content or b"").splitlines()
