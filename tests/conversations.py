"""Turns for tests, stored the way an import stores them."""

from ctx_runtime.base.clock import seconds_after

START = "2026-08-01T09:00:00.000Z"


def turns_of(texts, session="chat", start=START, first=0):
    """A text alone is said by the user and the assistant in turn; a dict gives any fields."""
    return [
        {
            "session": session,
            "sourceId": str(n),
            "at": seconds_after(start, n),
            "role": ("user", "assistant")[n % 2],
        }
        | (text if isinstance(text, dict) else {"text": text})
        for n, text in enumerate(texts, first)
    ]


def store_turns(project, texts, **where):
    turns = turns_of(texts, **where)
    for start in range(0, len(turns), 500):
        project.call("turn.import", turns=turns[start : start + 500])


def small_talk(count):
    return [f"Step {n} looks at module number {n * 7} and its tests. " * 6 for n in range(count)]


def found(project, query, **filters):
    """The source ids of the turns that a search gives."""
    with project.client() as client:
        hits = client.call("search.query", {"query": query, **filters})["hits"]
    return [hit["sourceId"] for hit in hits if hit["kind"] == "turn"]


def files_holding(project, text):
    return [name for name, (_, data) in project.files().items() if data and text.encode() in data]
