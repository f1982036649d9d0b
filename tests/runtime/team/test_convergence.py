"""Three stores edit at random while they are cut off and killed, and the database crashes."""

import os
import random
import shutil

import pytest

from ctx_runtime.base.errors import InvalidRequest, NotFound
from memory_calls import ask, govern, key, remember
from projects import services_under
from teams import LOGINS

pytestmark = pytest.mark.postgres

STEPS = 250
SEEDS = range(int(os.environ.get("CTX_TEST_SEEDS", "2")))


class Writes:
    """Each text is written once. It may vanish only by an edit that had it in sight, or by a forget."""

    def __init__(self, chance):
        self.chance, self.made, self.reserved = chance, 0, set()
        self.texts, self.owners, self.replaced, self.forgotten = {}, {}, set(), set()

    def remember(self, member):
        return self._note(remember(member, self._text()))

    def edit(self, member, memory=None):
        if memory := memory or self._one(member):
            edited = self._note(member.edit(key(memory), text=self._text()))
            self.replaced.add(self.texts[edited["parentRevision"]])

    def retire(self, member):
        if memory := self._one(member):
            self._note(govern(member, memory, "retire", reason="no longer so"))

    def forget(self, member, memory=None):
        if memory := memory or self._one(member):
            # It is "incomplete" if a reader holds the index open, and the record is gone even so.
            ask(member, "forget.records", ids=[key(memory)], yes=True)
            self.forgotten.add(key(memory))

    def kept(self):
        return {text for text, owner in self.owners.items() if owner not in self.forgotten} - self.replaced

    def erased(self):
        return {text for text, owner in self.owners.items() if owner in self.forgotten}

    def _one(self, member):
        """Among the oldest few, so that edits collide."""
        verified = sorted((k, m) for k, m in member.memories().items() if m["status"] == "verified")
        free = [memory for memory_id, memory in verified if memory_id not in self.reserved]
        return self.chance.choice(free[:4]) if free else None

    def _text(self):
        self.made += 1
        return f"Claim number {self.made:04}."

    def _note(self, memory):
        self.texts[memory["revision"]] = memory["statement"]
        self.owners[memory["statement"]] = key(memory)
        return memory


@pytest.mark.parametrize("seed", SEEDS)
def test_three_stores_converge_with_nothing_lost(in_database, seed):
    team, server, chance = in_database, in_database.database.server, random.Random(seed)
    members = [team.join(login, "--trust") for login in LOGINS]
    writes, offline = Writes(chance), set()

    def go_offline_or_back(member):
        offline.symmetric_difference_update([member])
        member.configure("[team]\nenabled = false\n" if member in offline else "")
        if services_under(member.root):
            member.start()

    def die_or_rise(member):
        if not services_under(member.root):
            member.start()
            return
        member.kill()
        if chance.random() < 0.3:
            shutil.rmtree(member.store / "cache")

    def crash_or_restart(_):
        server.crash() if server.is_running else server.start()

    def sync(member):
        done = member.run("team", "sync")
        assert (done.returncode == 0) == (server.is_running and member not in offline), done.stderr

    weights = {writes.remember: 16, writes.edit: 50, writes.retire: 3, writes.forget: 3, sync: 12}
    weights |= {go_offline_or_back: 4, die_or_rise: 8, crash_or_restart: 4}
    contested, doomed = (writes.remember(members[0]) for _ in range(2))
    writes.reserved = {key(contested), key(doomed)}
    for member in members:
        team.sync(member)
        member.start()
    for step in chance.choices(list(weights), list(weights.values()), k=STEPS):
        try:
            step(chance.choice(members))
        except (InvalidRequest, NotFound) as refusal:
            # A teammate's change arrived between the choice of a record and the write.
            assert "deprecated" in str(refusal) or "there is no" in str(refusal)

    # Which of the random edits collide depends on timing. These always do.
    server.crash()
    for member in members:
        writes.edit(member, contested)
        writes.edit(member, doomed)
    writes.forget(members[0], doomed)

    server.start()
    for member in members:
        member.configure("")
        member.start()
    team.settle(*members)

    rows = dict(
        team.database.query("postgres", "SELECT id, revision FROM ctx_team.records WHERE NOT forgotten")
    )
    claims = {memory_id: claim for memory_id, claim in members[0].claims().items() if memory_id in rows}
    assert rows == {memory_id: revision for memory_id, (*_, revision) in claims.items()}
    found = {text for text, *_ in claims.values()}
    for member in members:
        held = member.claims()
        assert claims.items() <= held.items()
        # What was retired before it was ever sent stays with its author, and nothing else does.
        own = [claim for memory_id, claim in held.items() if memory_id not in rows]
        assert {status for _, status, _ in own} <= {"deprecated"}
        found |= {text for text, *_ in own}
    assert writes.kept() <= found
    assert sum(memory_id.startswith(key(contested)) for memory_id in claims) == len(members)
    for member in members:
        assert member.status()["outgoing"] == []
        member.stop()
        member.ctx("reconcile")
        assert [text for text in writes.erased() if member.holds(text) or team.holds(text)] == []
