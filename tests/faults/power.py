"""A disk that keeps only what was synced: a file's bytes by its fsync, and a name by its folder's."""

import fcntl
import json
import os
import shutil
from pathlib import Path

from ctx_runtime.model.identity import sha256


class Platter:
    """What is durable of the folder `top`, kept in `shadow`. SQLite syncs in C, so the cache is left out."""

    def __init__(self, top, shadow):
        self.top, self.shadow = Path(top), Path(shadow)

    def sync_all(self):
        shutil.rmtree(self.shadow, ignore_errors=True)
        self.shadow.mkdir()
        for path in (self.top, *self.top.rglob("*")):
            self._keep(path, path)

    def follow_fsyncs(self):
        real = os.fsync

        def fsync(descriptor):
            opened = Path(f"/proc/self/fd/{descriptor}")
            if (path := opened.readlink()).is_relative_to(self.top):
                with open(self.shadow / "lock", "w") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    self._keep(path, opened)
            real(descriptor)

        os.fsync = fsync

    def cut(self, chance):
        """With every writer dead, put back what would be there when the power returns."""
        survivor = self.shadow / "survivor"
        self._restore(self.top, survivor, chance)
        shutil.rmtree(survivor / "cache", ignore_errors=True)
        if (self.top / "cache").exists() and chance.random() < 0.7:
            (self.top / "cache").rename(survivor / "cache")
        shutil.rmtree(self.top)
        survivor.rename(self.top)
        self.sync_all()

    def _keep(self, path, opened):
        if opened.is_dir():
            pinned = ((entry.name, entry.is_dir() or self._pin(entry)) for entry in os.scandir(path))
            self._put(
                self._listing(path), json.dumps({name: inode for name, inode in pinned if inode}).encode()
            )
        elif inode := self._pin(path):
            self._put(self.shadow / f"{inode}.synced", opened.read_bytes())

    def _pin(self, path):
        """A link of our own keeps the inode's number from being used again, and shows its later bytes."""
        try:
            inode = os.stat(path).st_ino
            if not (self.shadow / f"{inode}.live").exists():
                os.link(path, self.shadow / f"{inode}.live")
        except FileNotFoundError:
            return None
        return str(inode)

    def _put(self, path, data):
        (self.shadow / "next").write_bytes(data)
        (self.shadow / "next").replace(path)

    def _listing(self, folder):
        return self.shadow / sha256(bytes(folder))

    def _restore(self, folder, target, chance):
        target.mkdir()
        listing = self._listing(folder)
        for name, inode in (json.loads(listing.read_bytes()) if listing.exists() else {}).items():
            if inode is True:
                self._restore(folder / name, target / name, chance)
                continue
            synced, live = self.shadow / f"{inode}.synced", (self.shadow / f"{inode}.live").read_bytes()
            kept = synced.read_bytes() if synced.exists() else b""
            if live.startswith(kept):
                # Any part of an unsynced append may have got there, and the rest reads as zeros.
                tail, part = live[len(kept) :], chance.randint(0, len(live) - len(kept))
                kept += chance.choice([b"", tail[:part], tail[:part].ljust(len(tail), b"\0")])
            (target / name).write_bytes(kept)
