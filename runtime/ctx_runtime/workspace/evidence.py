"""Fingerprint the files that a Memory's evidence names, and tell later whether they have changed.

A fingerprint holds the hash of a file and, if the evidence names lines, of those lines. A range that only
moved is found again by the checksum of its first line, and a file that is gone is looked for under a new
name, so that neither flags the Memory.

The outcome is never stored. A stored flag would be wrong after a checkout, in another worktree, or when an
edit came while the service was down. So it is worked out for the caller's worktree on each read, and a cache
keyed by file stamp keeps that cheap.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from attrs import evolve, frozen

from ctx_runtime.base.system import stamp_if_reachable
from ctx_runtime.model.evidence import Fingerprint, ReviewNeeded
from ctx_runtime.workspace.content_hashes import LARGEST_PARSED, ContentHashes, HashCache, digest_and_text
from ctx_runtime.workspace.git import read_head
from ctx_runtime.workspace.path_rules import PathRules, path_below
from ctx_runtime.workspace.renames import RenameSearch

# a.py:10, a.py:10-30, a.py:10:4 as compilers print it, a.py#L10-L30 as forges link it.
_LINES = re.compile(r"(.+?)(?::L?|#L)(\d{1,9})(?::\d+)?(?:\s*[-–]\s*L?(\d{1,9})(?::\d+)?)?")
# a.py::test_name, a.py:function, a.md#heading
_SYMBOL = re.compile(r"(..+?)[:#]\S+")

# Fewer lines than this turn up in unrelated files by chance.
_TELLING_LINES = 3
_LONGEST_PATH = 4096

_cache = HashCache()


@frozen
class _Location:
    path: str
    first_line: int | None
    intact: bool


class Evidence:
    """One request's view of one worktree: each file is looked at once. Not for sharing between threads."""

    def __init__(self, worktree: str) -> None:
        self._rules = PathRules(worktree)
        self.worktree = self._rules.worktree
        self.renames = RenameSearch(self.worktree)
        self._seen: dict[str, ContentHashes | None] = {}
        self._off_limits: set[str] = set()

    def fingerprint(
        self, evidence: Sequence[str], previous: Sequence[Fingerprint] = (), cwd: str | None = None
    ) -> tuple[Fingerprint, ...]:
        """Entries that name no readable project file get none. With `previous`, files and lines that
        have moved since are taken where they are now."""
        known = {old.evidence: old for old in previous}
        taken = []
        for entry in dict.fromkeys(evidence):
            old = known.get(entry)
            if old and (place := self._locate(old)):
                shift = (place.first_line or 0) - (old.first_line or 0)
                last = old.last_line + shift if old.last_line else None
                new = self._take(entry, place.path, place.first_line, last)
            else:
                new = self._take_named(entry, cwd)
            if new:
                taken.append(new)
        return tuple(taken)

    def anchored(self, entry: str, cwd: str) -> str:
        """The entry as typed, but a path found only from `cwd` is made relative to the worktree."""
        for typed, _, _ in _readings(entry):
            path = self._rules.relative(typed, cwd)
            if path and path != self._rules.relative(typed) and self.digest(path):
                return entry.replace(typed, path, 1)
        return entry

    def digest(self, path: str) -> str | None:
        """None for anything but a project file that may be read."""
        hashes = self._hashes(path)
        return hashes.digest if hashes else None

    def text(self, path: str) -> tuple[str, str] | None:
        """The digest and the text of a file that may be read and is fit to parse, from one reading."""
        if not self.digest(path):
            return None
        try:
            with open(os.path.join(self.worktree, path), "rb") as file:
                return digest_and_text(file.read(LARGEST_PARSED + 1))
        except OSError:
            return None

    def named(self, typed: str) -> str | None:
        """The one file that has this path, or a path that ends with it."""
        if (path := self._rules.relative(typed)) is None or self.digest(path):
            return path
        ending = [p for p in self.renames.named(posixpath.basename(path)) if p.endswith(f"/{path}")]
        return ending[0] if len(ending) == 1 and self.digest(ending[0]) else None

    def renamed(self, path: str, digest: str, commit: str | None) -> str | None:
        """The new name of a file that is gone."""
        place = self._locate(Fingerprint("", path, digest, commit))
        return place.path if place else None

    def is_intact(self, fingerprint: Fingerprint) -> bool:
        return self.review_needed([fingerprint]) is None

    def is_off_limits(self, path: str) -> bool:
        return self._hashes(path) is None and path in self._off_limits

    @property
    def paths_seen(self) -> list[str]:
        return list(self._seen)

    def review_needed(self, fingerprints: Sequence[Fingerprint]) -> ReviewNeeded | None:
        stale = [(old, place) for old in fingerprints if not (place := self._locate(old)) or not place.intact]
        stale = [(old, place) for old, place in stale if old.path not in self._off_limits]
        if not stale:
            return None
        return ReviewNeeded(
            "evidence_changed" if any(place for _, place in stale) else "evidence_deleted",
            tuple(dict.fromkeys((place or old).path for old, place in stale)),
            stale[0][0].commit,
        )

    def _take_named(self, entry: str, cwd: str | None) -> Fingerprint | None:
        for typed, first, last in _readings(entry):
            path = self._rules.relative(typed, cwd)
            if path and (taken := self._take(entry, path, first, last)):
                return taken
        return None

    def _take(self, entry: str, path: str, first: int | None, last: int | None) -> Fingerprint | None:
        if (hashes := self._hashes(path)) is None:
            return None
        whole = Fingerprint(entry, path, hashes.digest, self.commit)
        if first is None or last is None or first > hashes.line_count:
            return whole
        last = min(last, hashes.line_count)
        anchor, digest = hashes.anchor(first), hashes.lines_digest(first, last - first + 1)
        copies = len(hashes.find(anchor, last - first + 1, digest))
        return evolve(
            whole, first_line=first, last_line=last, lines_digest=digest, anchor=anchor, copies=copies
        )

    def _locate(self, old: Fingerprint) -> _Location | None:
        """None if the file is gone, or may not be read."""
        if place := self._compare(old, old.path):
            return place
        if old.path in self._off_limits:
            return None
        renamed = self.renames.known_to_git(old.path, old.commit)
        by_git = self._compare(old, renamed) if renamed else None
        if by_git and by_git.intact:
            return by_git
        for path in self.renames.candidates(old.path, old.commit):
            if (place := self._compare(old, path)) and place.intact and self._is_same_file(old, path):
                return place
        return by_git

    def _is_same_file(self, old: Fingerprint, path: str) -> bool:
        """Whether a match in a file that Git does not vouch for is more than chance."""
        if posixpath.basename(path) == posixpath.basename(old.path) or _line_count(old) >= _TELLING_LINES:
            return True
        return self.digest(path) == old.digest

    def _compare(self, old: Fingerprint, path: str) -> _Location | None:
        if (hashes := self._hashes(path)) is None:
            return None
        first = old.first_line
        if hashes.digest == old.digest or first is None or not old.anchor or not old.lines_digest:
            return _Location(path, first, hashes.digest == old.digest)
        found = hashes.find(old.anchor, _line_count(old), old.lines_digest)
        if first in found or (found and len(found) >= old.copies):
            return _Location(path, min(found, key=lambda line: abs(line - first)), True)
        # Edited lines may have moved as well. If their first line is unmistakable, they begin there.
        starts = hashes.lines_like(old.anchor)
        return _Location(path, starts[0] if len(starts) == 1 and not found else first, False)

    def _hashes(self, path: str) -> ContentHashes | None:
        if path not in self._seen:
            try:
                self._seen[path] = self._read(path)
            except OSError:
                # What we may not read is unknown, which is not the same as deleted.
                self._seen[path] = None
                self._off_limits.add(path)
        return self._seen[path]

    def _read(self, path: str) -> ContentHashes | None:
        # A fingerprint can come from an imported file, so its path is checked like a typed one.
        if self._rules.relative(path) != path:
            raise PermissionError(path)
        absolute = os.path.join(self.worktree, path)
        if (stamp := stamp_if_reachable(absolute)) is None:
            return None
        if not self._rules.allows(path):
            raise PermissionError(path)
        if hashes := _cache.get(absolute, stamp):
            return hashes
        target = path_below(self._real_top, os.path.realpath(absolute))
        if target is None or not self._rules.allows(target):
            raise PermissionError(path)
        return _cache.read(absolute, stamp) if os.path.isfile(absolute) else None

    @cached_property
    def _real_top(self) -> str:
        return os.path.realpath(self.worktree)

    @cached_property
    def commit(self) -> str | None:
        return read_head(self.worktree).commit


def cited_symbol(entry: str) -> str | None:
    """The symbol or heading in an entry such as `a.py::test_name`."""
    entry = entry.strip().strip("`")
    symbol = None if _LINES.fullmatch(entry) else _SYMBOL.fullmatch(entry)
    return entry[symbol.end(1) :].lstrip(":#") if symbol else None


def _line_count(old: Fingerprint) -> int:
    return old.last_line - old.first_line + 1 if old.first_line and old.last_line else 0


def _readings(entry: str) -> Iterator[tuple[str, int | None, int | None]]:
    """The ways in which an entry might name a file, the most literal first."""
    entry = entry.strip().strip("`")
    if not 0 < len(entry) <= _LONGEST_PATH:
        return
    yield entry, None, None
    if lines := _LINES.fullmatch(entry):
        first, last = sorted(max(int(number), 1) for number in (lines[2], lines[3] or lines[2]))
        yield lines[1], first, last
    elif symbol := _SYMBOL.fullmatch(entry):
        yield symbol[1], None, None
