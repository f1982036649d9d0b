"""List records by date, narrowed to those that hold some words.

This is a filter and not a search. Nothing is ranked or stemmed: a record must hold every word, or a part of
a word, in any letter case, in its id or in a field that is searched. SQLite does the narrowing, since loading
100,000 records to look at them takes seconds.
"""

import heapq
import re
from collections.abc import Collection, Iterator
from contextlib import closing
from operator import itemgetter

from ctx_runtime.model.convert import json_key
from ctx_runtime.model.kinds import KINDS
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.strings import well_formed

_BODY = "CAST(body AS TEXT)"
_MOST_WORDS, _LONGEST_WORD = 32, 200
# What JSON may have escaped, and what LIKE cannot match in either case.
_NOT_PLAIN = re.compile(r'[^ -~]|["\\]')


def newest_memory_ids(
    store: Reader, statuses: Collection[str], type: str | None, words: str
) -> Iterator[str]:
    """`type` is `deadend` or a kind of Knowledge. Rows are read as they are asked for, so a page is cheap."""
    if type and type != "deadend":
        streams = [_newest(store, "knowledge", statuses, type, words)]
    else:
        kinds = [type] if type else MEMORY_CLASSES
        streams = [_newest(store, kind, [status], None, words) for kind in kinds for status in statuses]
    return (key for _, key in heapq.merge(*streams, key=itemgetter(0), reverse=True))


def _newest(
    store: Reader, kind: str, statuses: Collection[str], owner: str | None, words: str
) -> Iterator[tuple[str, str]]:
    """The time and the id of each, newest first. Without an owner, give one status: the index then sorts."""
    holding, patterns = _holding(kind, words)
    marks = ", ".join("?" * len(statuses))
    chosen = f"owner = ? AND +status IN ({marks})" if owner else f"status IN ({marks})"
    query = f"SELECT at, id FROM records WHERE kind = ? AND {chosen} {holding} ORDER BY at DESC, num DESC"
    with closing(store.db.execute(query, (kind, *filter(None, [owner]), *statuses, *patterns))) as rows:
        yield from rows


def holds_words(store: Reader, kind: str, record_id: str, words: str) -> bool:
    holding, patterns = _holding(kind, words)
    return bool(
        store.row(f"SELECT 1 FROM records WHERE id = ? AND kind = ? {holding}", record_id, kind, *patterns)
    )


def _holding(kind: str, words: str) -> tuple[str, list[str]]:
    """The conditions, and their values. The cheap LIKE on the whole body spares most rows the JSON parser."""
    typed = [word[:_LONGEST_WORD] for word in well_formed(words).replace("\0", " ").split()[:_MOST_WORDS]]
    keys = dict.fromkeys((KINDS[kind].text_key, *map(json_key, KINDS[kind].searched_fields)))
    text = " || ' ' || ".join(("id", *(f"coalesce(json_extract({_BODY}, '$.{key}'), '')" for key in keys)))
    conditions = f"AND {_BODY} LIKE ? " * len(typed) + f"AND {text} GLOB ? " * len(typed)
    roughly = (f"%{_NOT_PLAIN.sub(_wildcard, word)}%" for word in typed)
    return conditions, [*roughly, *(f"*{''.join(map(_in_any_case, word))}*" for word in typed)]


def _wildcard(match: re.Match[str]) -> str:
    return match[0] if match[0].isalpha() and match[0].lower() == match[0].upper() else "%"


def _in_any_case(character: str) -> str:
    cases = {case for case in (character, character.lower(), character.upper()) if len(case) == 1}
    return f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character
