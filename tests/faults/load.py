"""One client under a seeded mix of writes and reads. All that it is told goes into the ledger."""

import os
import random
import time
import traceback
from itertools import count

from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import NotInitialized, StoreDamaged, Unavailable
from ctx_runtime.workspace.layout import Place
from faults.ledger import Pen, word_for

_WORDS = (
    "signature",
    "retry",
    "timeout",
    "cache",
    "order",
    "webhook",
    "登录超时",
    "parseOrderId",
    "naïve",
    "🙂",
)


def run(root, ledger, number, seed, halt, *, pause=0.005, compacts=False):
    """Work until the file `halt` exists, or whoever started us is gone."""
    parent, chance = os.getppid(), random.Random(f"{seed}-{number}")
    user = _User(StoreClient(Place(root, root, root), "api"), Pen(ledger, number), number, chance)
    deeds = {user.note: 8, user.learn: 6, user.deadend: 2, user.checkpoint: 2, user.read: 6, user.leave: 2}
    deeds[user.compact] = 2 * compacts
    while not os.path.exists(halt) and os.getppid() == parent:
        try:
            chance.choices(list(deeds), list(deeds.values()))[0]()
        except (Unavailable, NotInitialized) as error:
            user.pen.note("cause", str(error))
        except Exception:
            user.pen.note("surprise", traceback.format_exc())
        time.sleep(chance.uniform(0, 2 * pause))


class _User:
    def __init__(self, client, pen, number, chance):
        self.client, self.pen, self.chance = client, pen, chance
        self._words = (word_for(number, n) for n in count())

    def note(self):
        word, text = self._fresh()
        note = self._write(word, "note.add", message=text)
        if note and self.chance.random() < 0.3:
            self._write(f"{word}:resolved", "note.resolve", id=note["noteId"])

    def learn(self):
        word, text = self._fresh()
        learned = self._write(word, "memory.learn", statement=text)
        if learned and self.chance.random() < 0.5:
            own = learned["knowledgeId"]
            if self._write(
                f"{word}:verified", "memory.govern", kind="knowledge", id=own, transition="verify"
            ):
                found = self._read("memory.discover", query=word)
                assert own in str(found), f"{word} was acknowledged, and the next read gave {found}"

    def deadend(self):
        word, text = self._fresh()
        self._write(word, "memory.deadend", attempt=text, reason="it failed")

    def checkpoint(self):
        word, text = self._fresh()
        self._write(
            word, "context.checkpoint", title=f"task {self.chance.randrange(4)}", progressSummary=text
        )

    def read(self):
        query = " ".join(self.chance.sample(_WORDS, 2))
        self._read(self.chance.choice(["manifest.compile", "context.orient"]), query=query)

    def compact(self):
        self.client.call("journal.compact")

    def leave(self):
        self.client.close()

    def _fresh(self):
        word = next(self._words)
        return word, " ".join([word, *self.chance.choices(_WORDS, k=self.chance.choice([3, 10, 60]))])

    def _read(self, operation, **arguments):
        try:
            result = self.client.call(operation, arguments)
        except Unavailable as error:
            self.pen.note("unread", str(error))
            raise
        self.pen.note("read", operation)
        return result

    def _write(self, claim, operation, **arguments):
        """The result, if the write was applied at once."""
        self.pen.note("sent", claim)
        try:
            result = self.client.call(operation, arguments)
        except (Unavailable, StoreDamaged) as error:
            self.pen.note("refused" if "nothing was saved" in str(error) else "unsure", claim)
            raise
        # A checkpoint whose time is before its Context's last is deferred, and a later one replaces it.
        state = {"queued": "queued", "rate_limited": "unsure"}.get(result.get("status"), "saved")
        self.pen.note(state, claim)
        return result if state == "saved" else None
