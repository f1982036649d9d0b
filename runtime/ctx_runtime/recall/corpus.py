"""Where keyword search reads from: an FTS5 index in the cache, or texts scanned in memory.

Both answer the same few questions with the same figures. All ranking is done above them, in `keywords`.
"""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from ctx_runtime.recall.terms import chunk_terms, chunks, haystack, probe, terms

# A posting is a text's key with the text's length in its low bits, so a first score needs no second look-up.
LENGTH_BITS = 12
LENGTH_MASK = (1 << LENGTH_BITS) - 1


class ShelfSize(NamedTuple):
    texts: int
    length: int


class Counted(NamedTuple):
    """How often one text holds each of the terms asked about. Absent terms are left out."""

    posting: int
    record_id: str
    counts: dict[str, int]


class Corpus(Protocol):
    """Texts on shelves. Each shelf is ranked apart, with statistics of its own."""

    def add(self, key: int, record_id: str, shelf: str, text: str) -> None:
        """Replace whatever `key` held."""

    def remove(self, key: int) -> None: ...

    def size(self, shelf: str) -> ShelfSize: ...

    def frequencies(self, shelf: str, wanted: Collection[str]) -> dict[str, int]:
        """The number of texts that hold each term, for the terms that any text holds."""

    def postings(self, shelf: str, term: str, *, repeated: bool = False) -> Sequence[int]:
        """The texts that hold the term; with `repeated`, those that hold it more than once."""

    def first_by_id(self, postings: Sequence[int], limit: int) -> list[int]: ...

    def count(self, shelf: str, postings: Sequence[int], wanted: Collection[str]) -> list[Counted]: ...


def _posting(key: int, text: str) -> int:
    # Bytes rather than characters: a Chinese character says about as much as three letters.
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return key << LENGTH_BITS | min(size // 4 + 1, LENGTH_MASK)


_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS recall_shelves (
        number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, texts INTEGER NOT NULL, length INTEGER NOT NULL
    )""",
    """CREATE TABLE IF NOT EXISTS recall_texts (
        key INTEGER PRIMARY KEY, posting INTEGER NOT NULL, shelf INTEGER NOT NULL, record_id TEXT NOT NULL,
        terms TEXT NOT NULL
    )""",
    """CREATE VIRTUAL TABLE IF NOT EXISTS recall_postings USING fts5(
        tokens, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_'"
    )""",
    "CREATE VIRTUAL TABLE IF NOT EXISTS recall_vocabulary USING fts5vocab(recall_postings, row)",
)


class StoredCorpus:
    """Works inside the caller's transaction, never commits, and remembers nothing between calls."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @staticmethod
    def create(db: sqlite3.Connection) -> None:
        for statement in _SCHEMA:
            db.execute(statement)

    def add(self, key: int, record_id: str, shelf: str, text: str) -> None:
        self.remove(key)
        posting, found = _posting(key, text), terms(text)
        self._db.execute(
            """INSERT INTO recall_shelves (name, texts, length) VALUES (?, 1, ?)
            ON CONFLICT (name) DO UPDATE SET texts = texts + 1, length = length + excluded.length""",
            (shelf, posting & LENGTH_MASK),
        )
        number = self._number(shelf)
        self._db.execute(
            "INSERT INTO recall_texts VALUES (?, ?, ?, ?, ?)",
            (key, posting, number, record_id, " ".join(found)),
        )
        self._db.execute(
            "INSERT INTO recall_postings (rowid, tokens) VALUES (?, ?)", (posting, _tokens(number, found))
        )

    def remove(self, key: int) -> None:
        row = self._db.execute(
            "SELECT posting, shelf, terms FROM recall_texts WHERE key = ?", (key,)
        ).fetchone()
        if row is None:
            return
        posting, number, found = row
        self._db.execute(
            "INSERT INTO recall_postings (recall_postings, rowid, tokens) VALUES ('delete', ?, ?)",
            (posting, _tokens(number, found.split())),
        )
        self._db.execute("DELETE FROM recall_texts WHERE key = ?", (key,))
        self._db.execute(
            "UPDATE recall_shelves SET texts = texts - 1, length = length - ? WHERE number = ?",
            (posting & LENGTH_MASK, number),
        )

    def purge(self) -> None:
        """Rewrite the index without the words of removed texts, which FTS5 otherwise keeps for a while."""
        self._db.execute("INSERT INTO recall_postings (recall_postings) VALUES ('delete-all')")
        rows = self._db.execute("SELECT posting, shelf, terms FROM recall_texts ORDER BY key")
        self._db.executemany(
            "INSERT INTO recall_postings (rowid, tokens) VALUES (?, ?)",
            ((posting, _tokens(number, found.split())) for posting, number, found in rows),
        )

    def size(self, shelf: str) -> ShelfSize:
        row = self._db.execute("SELECT texts, length FROM recall_shelves WHERE name = ?", (shelf,)).fetchone()
        return ShelfSize(*row) if row else ShelfSize(0, 0)

    def frequencies(self, shelf: str, wanted: Collection[str]) -> dict[str, int]:
        rows = self._db.execute(
            "SELECT value, doc FROM json_each(?) CROSS JOIN recall_vocabulary ON term = ? || value",
            (json.dumps(list(wanted), ensure_ascii=False), f"{self._number(shelf)}_"),
        )
        return {term: texts for term, texts in rows if texts}

    def postings(self, shelf: str, term: str, *, repeated: bool = False) -> Sequence[int]:
        # One JSON array crosses into Python several times faster than a row for each posting.
        (listed,) = self._db.execute(
            "SELECT json_group_array(rowid) FROM recall_postings WHERE recall_postings MATCH ?",
            (f'"{self._number(shelf)}{"r" if repeated else ""}_{term}"',),
        ).fetchone()
        found: list[int] = json.loads(listed)
        return found

    def first_by_id(self, postings: Sequence[int], limit: int) -> list[int]:
        rows = self._db.execute(
            f"SELECT posting FROM {_LISTED_TEXTS} ORDER BY record_id LIMIT ?", (json.dumps(postings), limit)
        )
        return [posting for (posting,) in rows]

    def count(self, shelf: str, postings: Sequence[int], wanted: Collection[str]) -> list[Counted]:
        rows = self._db.execute(
            f"SELECT posting, record_id, terms FROM {_LISTED_TEXTS}", (json.dumps(postings),)
        )
        asked, counted = set(wanted), []
        for posting, record_id, joined in rows:
            held = joined.split()
            counted.append(Counted(posting, record_id, {t: held.count(t) for t in asked.intersection(held)}))
        return counted

    def _number(self, shelf: str) -> int:
        row = self._db.execute("SELECT number FROM recall_shelves WHERE name = ?", (shelf,)).fetchone()
        return int(row[0]) if row else 0


_LISTED_TEXTS = f"json_each(?) AS listed CROSS JOIN recall_texts ON recall_texts.key = value >> {LENGTH_BITS}"


def _tokens(shelf: int, found: Sequence[str]) -> str:
    counts = Counter(found)
    repeated = [f"{shelf}r_{term}" for term, count in counts.items() if count > 1]
    return " ".join([f"{shelf}_{term}" for term in counts] + repeated)


class ScannedCorpus:
    """Holds texts as they came, and tokenises only the chunks in which a wanted term can be."""

    def __init__(self) -> None:
        self._texts: dict[int, tuple[str, str, str]] = {}
        self._scans: dict[str, _Scan] = {}

    def add(self, key: int, record_id: str, shelf: str, text: str) -> None:
        self._texts[key] = (record_id, shelf, text)
        self._scans.clear()

    def remove(self, key: int) -> None:
        self._texts.pop(key, None)
        self._scans.clear()

    def size(self, shelf: str) -> ShelfSize:
        return self._scan(shelf).size

    def frequencies(self, shelf: str, wanted: Collection[str]) -> dict[str, int]:
        scan = self._scan(shelf)
        return {term: len(holders) for term in wanted if (holders := scan.holders(term))}

    def postings(self, shelf: str, term: str, *, repeated: bool = False) -> Sequence[int]:
        return [posting for posting, count in self._scan(shelf).holders(term).items() if count > repeated]

    def first_by_id(self, postings: Sequence[int], limit: int) -> list[int]:
        return sorted(postings, key=self._record_id)[:limit]

    def count(self, shelf: str, postings: Sequence[int], wanted: Collection[str]) -> list[Counted]:
        holders = [(term, self._scan(shelf).holders(term)) for term in wanted]
        return [
            Counted(
                posting,
                self._record_id(posting),
                {t: held[posting] for t, held in holders if posting in held},
            )
            for posting in postings
        ]

    def _record_id(self, posting: int) -> str:
        return self._texts[posting >> LENGTH_BITS][0]

    def _scan(self, shelf: str) -> "_Scan":
        if shelf not in self._scans:
            self._scans[shelf] = _Scan(
                {_posting(key, text): text for key, (_, on, text) in self._texts.items() if on == shelf}
            )
        return self._scans[shelf]


class _Scan:
    """One shelf, as its distinct chunks and the texts in which each stands."""

    def __init__(self, texts: dict[int, str]) -> None:
        self.size = ShelfSize(len(texts), sum(posting & LENGTH_MASK for posting in texts))
        self._texts = texts
        self._places: list[tuple[str, str, list[int]]] | None = None
        self._holders: dict[str, Counter[int]] = {}

    def holders(self, term: str) -> Counter[int]:
        if term not in self._holders:
            needle = probe(term)
            holders = self._holders[term] = Counter()
            for _, chunk, postings in [place for place in self._chunks() if needle in place[0]]:
                holders.update(postings * chunk_terms(chunk).count(term))
        return self._holders[term]

    def _chunks(self) -> list[tuple[str, str, list[int]]]:
        if self._places is None:
            places: defaultdict[str, list[int]] = defaultdict(list)
            for posting, text in self._texts.items():
                for chunk in chunks(text):
                    places[chunk].append(posting)
            self._places = [(haystack(chunk), chunk, postings) for chunk, postings in places.items()]
        return self._places
