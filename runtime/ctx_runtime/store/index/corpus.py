"""The data behind keyword search: an inverted index in SQLite, or texts scanned in memory.

`StoredCorpus` serves the index on disk. `ScannedCorpus` serves an index that is built in memory for a few
queries, where tokenising every text would cost more than scanning for the query's terms. Both return the same
postings and statistics, and neither ranks, so a search gives the same results by either.

The stored one uses plain tables and not FTS5, which took three times as long to return the same postings,
stalled a write now and then to merge its segments, and keeps the words of deleted texts.
"""

import sqlite3
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import accumulate
from typing import NamedTuple, Protocol

from ctx_runtime.model.identity import compact_json
from ctx_runtime.text.glossary import all_indexed, indexed_terms, literal_terms, probes
from ctx_runtime.text.terms import chunks, haystack

# A posting is a text's key with the text's length in its low bits, so a first score needs no second look-up.
LENGTH_BITS = 12
LENGTH_MASK = (1 << LENGTH_BITS) - 1
# Postings are kept by blocks of keys, so a write stays within a few megabytes however large the store is. A
# term costs a search one seek in each block. There its parts lie side by side, and a write rewrites only one.
_BLOCK_BITS = 14
_PART_BITS = 11
# BM25 gives almost nothing for further mentions, and a pasted log would make each write rewrite megabytes.
_MOST_REPEATS = 15


class PartitionSize(NamedTuple):
    texts: int
    length: int


class Postings(NamedTuple):
    """Each text that holds a term, and again in `repeats` for further mentions. In no set order."""

    holders: Sequence[int]
    repeats: Sequence[int]


class IndexedText(NamedTuple):
    posting: int
    record_id: str
    # Its indexed terms, in order.
    terms: list[str]


class Corpus(Protocol):
    """Texts grouped in partitions. Each partition is ranked separately, with statistics of its own."""

    def add(self, key: int, record_id: str, partition: str, text: str, *, literal: bool = False) -> None:
        """Replace whatever `key` held.

        A `literal` text need only be found by its own terms, each counted once. That takes less room.
        """

    def remove(self, key: int) -> None: ...

    def in_bulk(self) -> AbstractContextManager[None]:
        """Within the block, what is added need not be searchable yet."""

    def size(self, partition: str) -> PartitionSize: ...

    def postings(self, partition: str, wanted: Collection[str]) -> dict[str, Postings]:
        """The postings of those terms that any text holds."""

    def first_by_id(self, postings: Sequence[int], limit: int) -> list[int]: ...

    def held(self, postings: Sequence[int]) -> list[IndexedText]: ...


def _repeats(mentions: int) -> int:
    return min(mentions - 1, _MOST_REPEATS)


def _place(posting: int, packed: bytes) -> int:
    """Like `array.index`, which makes an object of every item that it passes."""
    wanted = array("q", [posting]).tobytes()
    at = packed.index(wanted)
    while at % len(wanted):
        at = packed.index(wanted, at + 1)
    return at // len(wanted)


def _posting(key: int, text: str) -> int:
    # Bytes rather than characters: a Chinese character says about as much as three letters.
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return key << LENGTH_BITS | min(size // 4 + 1, LENGTH_MASK)


_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS recall_blocks (
        number INTEGER PRIMARY KEY, partition TEXT NOT NULL, span INTEGER NOT NULL,
        texts INTEGER NOT NULL, length INTEGER NOT NULL, UNIQUE (partition, span)
    )""",
    """CREATE TABLE IF NOT EXISTS recall_texts (
        key INTEGER PRIMARY KEY, posting INTEGER NOT NULL, block INTEGER NOT NULL, record_id TEXT NOT NULL,
        terms TEXT NOT NULL
    )""",
    """CREATE TABLE IF NOT EXISTS recall_postings (
        block INTEGER NOT NULL, term TEXT NOT NULL, part INTEGER NOT NULL,
        holders BLOB NOT NULL, repeats BLOB NOT NULL, PRIMARY KEY (block, term, part)
    ) WITHOUT ROWID""",
)
_LISTED_TEXTS = f"json_each(?) AS listed CROSS JOIN recall_texts ON recall_texts.key = value >> {LENGTH_BITS}"


def _listed(values: Collection[object]) -> str:
    return compact_json(list(values)).decode()


class StoredCorpus:
    """Works inside the caller's transaction, never commits, and remembers nothing outside `in_bulk`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        # By block and part, and then by term: holders and repeats that are not yet in their table.
        self._unwritten: dict[tuple[int, int], dict[str, list[bytes]]] = {}
        # By partition and span: the block's number, and the texts and length that its row does not count yet.
        self._growing: dict[tuple[str, int], list[int]] = {}
        self._is_in_bulk = False

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """Texts that arrive together share most of their terms, and each term's row is then written once."""
        self._is_in_bulk = True
        try:
            yield
            self._write_postings()
        finally:
            self._is_in_bulk, self._unwritten, self._growing = False, {}, {}

    @staticmethod
    def create(db: sqlite3.Connection) -> None:
        for statement in _SCHEMA:
            db.execute(statement)

    def add(self, key: int, record_id: str, partition: str, text: str, *, literal: bool = False) -> None:
        with nullcontext() if self._is_in_bulk else self.in_bulk():
            self._add(key, record_id, partition, text, (literal_terms if literal else all_indexed)(text))

    def _add(self, key: int, record_id: str, partition: str, text: str, found: list[str]) -> None:
        self.remove(key)
        posting = _posting(key, text)
        place = (partition, key >> _BLOCK_BITS)
        if (growth := self._growing.get(place)) is None:
            growth = self._growing[place] = [self._block(*place), 0, 0]
        block = growth[0]
        growth[1] += 1
        growth[2] += posting & LENGTH_MASK
        self._db.execute(
            "INSERT INTO recall_texts VALUES (?, ?, ?, ?, ?)",
            (key, posting, block, record_id, " ".join(found)),
        )
        packed = array("q", [posting]).tobytes()
        unwritten = self._unwritten.setdefault((block, key >> _PART_BITS), {})
        for term, count in Counter(found).items():
            if (lists := unwritten.get(term)) is None:
                lists = unwritten[term] = [b"", b""]
            lists[0] += packed
            if count > 1:
                lists[1] += packed * _repeats(count)

    def _block(self, partition: str, span: int) -> int:
        query = "SELECT number FROM recall_blocks WHERE partition = ? AND span = ?"
        if row := self._db.execute(query, (partition, span)).fetchone():
            return int(row[0])
        self._db.execute("INSERT INTO recall_blocks VALUES (NULL, ?, ?, 0, 0)", (partition, span))
        return self._block(partition, span)

    def _write_postings(self) -> None:
        unwritten, growing, self._unwritten, self._growing = self._unwritten, self._growing, {}, {}
        for block, texts, length in growing.values():
            query = "UPDATE recall_blocks SET texts = texts + ?, length = length + ? WHERE number = ?"
            self._db.execute(query, (texts, length, block))
        for (block, part), terms in unwritten.items():
            self._db.executemany(
                """INSERT INTO recall_postings VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                holders = CAST(holders || excluded.holders AS BLOB),
                repeats = CAST(repeats || excluded.repeats AS BLOB)""",
                [(block, term, part, *terms[term]) for term in sorted(terms)],
            )

    def remove(self, key: int) -> None:
        row = self._db.execute(
            "SELECT posting, block, terms FROM recall_texts WHERE key = ?", (key,)
        ).fetchone()
        if row is None:
            return
        posting, block, found = row
        self._write_postings()
        for term, count in Counter(found.split()).items():
            self._withdraw(posting, block, term, count)
        self._db.execute("DELETE FROM recall_texts WHERE key = ?", (key,))
        self._db.execute(
            "UPDATE recall_blocks SET texts = texts - 1, length = length - ? WHERE number = ?",
            (posting & LENGTH_MASK, block),
        )

    def _withdraw(self, posting: int, block: int, term: str, count: int) -> None:
        where = "WHERE block = ? AND term = ? AND part = ?"
        place = (block, term, posting >> LENGTH_BITS >> _PART_BITS)
        row = self._db.execute(f"SELECT holders, repeats FROM recall_postings {where}", place).fetchone()
        holders, repeats = array("q", row[0]), array("q", row[1])
        del holders[_place(posting, row[0])]
        if more := _repeats(count):
            first = _place(posting, row[1])
            del repeats[first : first + more]
        if holders:
            self._db.execute(
                f"UPDATE recall_postings SET holders = ?, repeats = ? {where}",
                (holders.tobytes(), repeats.tobytes(), *place),
            )
        else:
            self._db.execute(f"DELETE FROM recall_postings {where}", place)

    def size(self, partition: str) -> PartitionSize:
        texts, length = self._db.execute(
            "SELECT sum(texts), sum(length) FROM recall_blocks WHERE partition = ?", (partition,)
        ).fetchone()
        return PartitionSize(texts or 0, length or 0)

    def postings(self, partition: str, wanted: Collection[str]) -> dict[str, Postings]:
        rows = self._db.execute(
            """SELECT term, holders, repeats FROM recall_blocks CROSS JOIN recall_postings ON block = number
            WHERE partition = ? AND term IN (SELECT value FROM json_each(?))""",
            (partition, _listed(wanted)),
        )
        found: dict[str, tuple[array[int], array[int]]] = {}
        for term, holders, repeats in rows:
            if term in found:
                found[term][0].frombytes(holders)
                found[term][1].frombytes(repeats)
            else:
                found[term] = array("q", holders), array("q", repeats)
        return {term: Postings(*lists) for term, lists in found.items()}

    def first_by_id(self, postings: Sequence[int], limit: int) -> list[int]:
        rows = self._db.execute(
            f"SELECT posting FROM {_LISTED_TEXTS} ORDER BY record_id LIMIT ?", (_listed(postings), limit)
        )
        return [posting for (posting,) in rows]

    def held(self, postings: Sequence[int]) -> list[IndexedText]:
        rows = self._db.execute(
            f"SELECT posting, record_id, terms FROM {_LISTED_TEXTS}", (_listed(postings),)
        )
        return [IndexedText(posting, record_id, terms.split()) for posting, record_id, terms in rows]


class ScannedCorpus:
    """Holds texts as they came, and tokenises only the chunks in which a wanted term can be."""

    def __init__(self) -> None:
        self._texts: dict[int, tuple[str, str, str]] = {}
        self._scans: dict[str, _Scan] = {}

    def add(self, key: int, record_id: str, partition: str, text: str, *, literal: bool = False) -> None:
        self._texts[key] = (record_id, partition, text)
        self._scans.clear()

    def in_bulk(self) -> AbstractContextManager[None]:
        return nullcontext()

    def remove(self, key: int) -> None:
        self._texts.pop(key, None)
        self._scans.clear()

    def size(self, partition: str) -> PartitionSize:
        return self._scan(partition).size

    def postings(self, partition: str, wanted: Collection[str]) -> dict[str, Postings]:
        scan = self._scan(partition)
        return {
            term: Postings(
                list(held), [p for p, count in held.items() if count > 1 for _ in range(_repeats(count))]
            )
            for term in wanted
            if (held := scan.holders(term))
        }

    def first_by_id(self, postings: Sequence[int], limit: int) -> list[int]:
        return sorted(postings, key=self._record_id)[:limit]

    def held(self, postings: Sequence[int]) -> list[IndexedText]:
        return [
            IndexedText(
                posting, self._record_id(posting), all_indexed(self._texts[posting >> LENGTH_BITS][2])
            )
            for posting in postings
        ]

    def _record_id(self, posting: int) -> str:
        return self._texts[posting >> LENGTH_BITS][0]

    def _scan(self, partition: str) -> "_Scan":
        if partition not in self._scans:
            self._scans[partition] = _Scan(
                {_posting(key, text): text for key, (_, on, text) in self._texts.items() if on == partition}
            )
        return self._scans[partition]


class _Scan:
    """One partition, as its distinct chunks and the texts in which each stands."""

    def __init__(self, texts: dict[int, str]) -> None:
        self.size = PartitionSize(len(texts), sum(posting & LENGTH_MASK for posting in texts))
        places = self._places = defaultdict[str, list[int]](list)
        for posting, text in texts.items():
            for chunk in chunks(text):
                places[chunk].append(posting)
        self._chunks = list(self._places)
        self._haystack = haystack(" ".join(self._chunks))
        self._ends = list(accumulate(len(piece) + 1 for piece in self._haystack.split(" ")))
        self._holders: dict[str, Counter[int]] = {}

    def holders(self, term: str) -> Counter[int]:
        if term not in self._holders:
            holders = self._holders[term] = Counter()
            for chunk in {chunk for needle in probes(term) for chunk in self._containing(needle)}:
                if count := indexed_terms(chunk).count(term):
                    holders.update(self._places[chunk] * count)
        return self._holders[term]

    def _containing(self, needle: str) -> Iterator[str]:
        at = self._haystack.find(needle)
        while at >= 0:
            number = bisect_right(self._ends, at)
            yield self._chunks[number]
            at = self._haystack.find(needle, self._ends[number])
