"""What people do to a project, in random order, between bursts of work.

After each event, what was acknowledged can still be had, and what was purged is in no file that ctx wrote.
"""

import json
import os
import shutil
import subprocess
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from ctx_runtime.base import clock
from ctx_runtime.base.errors import StoreDamaged
from ctx_runtime.store.home import home
from faults.ledger import word_for
from faults.rig import ended
from projects import Project, eventually


def real_life(rig, times):
    life = _Life(rig)
    events = [
        *(life.move, life.put_back, life.sync_conflict, life.clock_ahead, life.block_backup),
        *(life.add_worktree, life.forget_by_id, life.forget_by_history),
    ]
    for _ in range(times):
        for event in rig.chance.sample(events, len(events)):
            life.work()
            event()
            rig.tally[event.__name__.replace("_", " ")] += 1
            life.check(event.__name__)


class _Life:
    def __init__(self, rig):
        self.rig, self.number = rig, 0
        # The id of each Memory that must be there, by the one word that only it has.
        self.kept, self.purged = {}, []
        self.git("init", "--initial-branch=main")
        self.project.ctx("mirror", "enable", "notes")

    @property
    def project(self):
        return self.rig.project

    def git(self, *arguments):
        author = ("-c", "user.name=soak", "-c", "user.email=soak@example.invalid")
        subprocess.run(["git", *author, *arguments], cwd=self.project.root, check=True, capture_output=True)

    def fresh(self, stem):
        self.number += 1
        return f"{stem}{word_for(self.number, 0)[2:]}"

    def remember(self, project=None, **options):
        word = self.fresh("marmalade")
        saved = (project or self.project).ctx("remember", f"The phrase is {word}", **options)
        self.kept[word] = saved["knowledgeId"]

    def work(self):
        service = self.rig.service()
        with self.rig.load(2, pause=0.02):
            self.rig.progress(saved=8)
        self.remember()
        self.project.stop()
        ended(service)

    def move(self):
        old = self.project.root
        self._now_at(old.rename(old.with_name(self.fresh("moved"))))
        if self.rig.chance.random() < 0.5:
            old.mkdir()

    def put_back(self):
        root = self.project.root
        older = shutil.copytree(root, root.with_name(self.fresh("older")))
        self.work()
        self.forget_by_id()
        shutil.rmtree(root)
        self._now_at(self.rig.chance.choice([older.rename, lambda _: older])(root))

    def sync_conflict(self):
        """Both machines write. Then each file that differs is won by one, and the other's stays beside it."""
        machine = self.rig.folder / self.fresh("machine")
        other = Project(shutil.copytree(self.project.root, machine / "project"))
        self.remember(other, env={"CTX_HOME": str(machine / "home")})
        self.work()
        theirs_win = self.rig.chance.random() < 0.7
        for theirs in [path for path in other.store.rglob("*") if path.is_file()]:
            ours = self.project.store / theirs.relative_to(other.store)
            loser = ours.with_name(f"{ours.stem} (conflicted copy {self.number}){ours.suffix}")
            if not ours.exists():
                ours.parent.mkdir(parents=True, exist_ok=True)
                theirs.rename(ours)
            elif ours.read_bytes() != theirs.read_bytes():
                (ours if theirs_win else theirs).rename(loser)
                if theirs_win:
                    theirs.rename(ours)
        shutil.rmtree(machine)
        try:
            self.project.call("note.add", message="back at work")
        except StoreDamaged:
            self.rig.tally["repairs after a sync"] += 1
            self.project.call("journal.repair")
            for report in (self.project.store / "aside").glob("*.reason.json"):
                report.unlink()

    def clock_ahead(self):
        word, turns = self.fresh("quince"), self.rig.folder / "turns.jsonl"
        turns.write_text(
            json.dumps({"session": word, "id": "1", "role": "user", "at": clock.now(), "text": word})
        )
        self.project.ctx("sessions", "import", turns)
        service = self.rig.service(partial(_set_clock_ahead, self.rig.chance.choice([100, 365, 4000])))
        self.project.call("journal.compact")
        self.project.stop()
        ended(service)
        assert word in self.project.text("sessions", "list")

    def block_backup(self):
        [folder] = [
            root.with_name("records")
            for root in Path(home()).glob("projects/*/backup/root")
            if root.read_text() == str(self.project.root)
        ]
        away = folder.rename(self.rig.folder / "away")
        folder.touch()
        self.remember()
        assert "backup" in self.project.text("status")
        folder.unlink()
        away.rename(folder)

    def add_worktree(self):
        self.project.ctx("mirror", "enable", "notes")
        self.git("add", "notes")
        self.git("commit", "--allow-empty", "-m", "notes")
        self.git("worktree", "add", "--detach", f"linked/{self.fresh('tree')}")

    def forget_by_id(self):
        word = self.rig.chance.choice(sorted(self.kept))
        self._purged(word, self.project.call("forget.records", ids=[self.kept[word]], yes=True))

    def forget_by_history(self):
        word = self.rig.chance.choice(sorted(self.kept))
        self.project.call("memory.edit", id=self.kept[word], text=f"It is in the safe {self.fresh('no')}")
        token = self.project.call("forget.records", query=word)["confirmToken"]
        self._purged(word, self.project.call("forget.records", query=word, confirm=token))

    def check(self, event):
        listed = self.project.call("memory.list", kind="knowledge", all=True)
        stored = {memory["knowledgeId"]: memory["statement"] for memory in listed}
        lost = [word for word, key in self.kept.items() if word not in stored.get(key, "")]
        assert not lost, f"after {event}, {lost} are gone"
        self.rig.check()
        self._check_purged(event)
        eventually(lambda: not any("backup" in w for w in self.project.call("project.status")["warnings"]))

    def _purged(self, word, answer):
        assert answer["status"] == "purged", answer
        del self.kept[word]
        self.purged.append(word.encode())
        # A copy that is about to be put back is the user's, until ctx runs in it.
        self._check_purged("forgetting", self.project.root, Path(home()))

    def _check_purged(self, event, *folders):
        for folder in folders or (self.rig.folder,):
            files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
            held = [str(path) for path in files if any(word in path.read_bytes() for word in self.purged)]
            assert not held, f"after {event}, a purged text is in {held}"

    def _now_at(self, root):
        self.rig.project = Project(root)
        self.git("worktree", "repair", *map(os.fspath, root.glob("linked/*")))


def _set_clock_ahead(days):
    class Ahead(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=days)

    clock.datetime = Ahead
