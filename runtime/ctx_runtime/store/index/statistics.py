"""Queries over the whole store, for the usage report."""

from collections import Counter

from ctx_runtime.store.index.reader import Reader

_VERIFIED_AT = """
SELECT coalesce(
    (SELECT min(at) FROM lines WHERE record = records.id AND type = records.kind || '.verified'),
    CASE status WHEN 'verified' THEN json_extract(CAST(body AS TEXT), '$.updatedAt') END
) FROM records WHERE kind = ? AND status != 'candidate'
"""


def uses_of_verified(store: Reader) -> Counter[str]:
    """How often each Memory that is still verified was said to have helped."""
    rows = store.db.execute(
        "SELECT owner, count(*) FROM records AS use WHERE kind = 'use' "
        "AND EXISTS (SELECT 1 FROM records WHERE id = use.owner AND +status = 'verified') GROUP BY owner"
    )
    return Counter(dict(rows))


def creation_times(store: Reader, kind: str) -> list[str]:
    return store.column("SELECT at FROM records WHERE kind = ?", kind)


def verification_times(store: Reader, kind: str) -> list[str]:
    return [at for at in store.column(_VERIFIED_AT, kind) if at]


def event_times(store: Reader) -> list[str]:
    return store.column("SELECT at FROM lines WHERE stream = 'records'")
