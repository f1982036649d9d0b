"""The model: what each client was told about each write, and so how often the store may hold it.

A claim is a word that occurs in one write alone, or that word and a later status, as in `zqb:verified`.
"""

import json
import os
import re
from collections import Counter
from pathlib import Path

# The least and the most times that a claim may be found, by the last thing its client heard.
_BOUNDS = {"sent": (0, 1), "unsure": (0, 1), "queued": (1, 1), "saved": (1, 1), "refused": (0, 0)}
_TEXTS = ("message", "statement", "attempt")
_WORD = re.compile(r"\bzq[a-z]+\b")
_CONSONANTS = str.maketrans("0123456789-", "bcdfghjkmnx")


def word_for(client, number):
    """Letters that no tokeniser splits and no stemmer shortens."""
    return f"zq{client}-{number}".translate(_CONSONANTS)


def claims_in(records):
    found = Counter()
    for record in records:
        changes = record.get("patch") or record.get("content") or {}
        text = " ".join([*(record.get(key, "") for key in _TEXTS), json.dumps(changes)])
        for word in _WORD.findall(text):
            found.update([word, f"{word}:{record.get('status')}"])
    return found


class Pen:
    """One client's side. Each entry is a single write, so a client can be killed at any moment."""

    def __init__(self, folder, client):
        self._file = os.open(Path(folder, f"{client}.jsonl"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def note(self, state, claim):
        os.write(self._file, json.dumps([state, claim]).encode() + b"\n")


class Ledger:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir()
        self.states, self.surprises, self.refusals = {}, [], set()
        self._counts, self._offsets = Counter(), Counter()

    def counts(self):
        """How often each thing has been noted so far."""
        for path in self.folder.iterdir():
            with path.open("rb") as file:
                file.seek(self._offsets[path])
                whole = file.read().rpartition(b"\n")[0]
            self._offsets[path] += len(whole) + bool(whole)
            for state, claim in map(json.loads, whole.splitlines()):
                self._counts[state] += 1
                if state in _BOUNDS:
                    self.states[claim] = state
                elif state == "surprise":
                    self.surprises.append(claim)
                elif state == "cause":
                    self.refusals.add(claim)
        return self._counts.copy()

    def faults(self, records, *, inbox_drained):
        """How the records, as JSON, depart from what was acknowledged."""
        self.counts()
        found = claims_in(records)
        faults = [f"{word} was never sent" for word in found if ":" not in word and word not in self.states]
        for claim, state in self.states.items():
            least, most = _BOUNDS[state]
            if state == "queued" and not inbox_drained:
                least = 0
            if not least <= found[claim] <= most:
                faults.append(f"{claim} was {state}, and is there {found[claim]} times")
        return faults
