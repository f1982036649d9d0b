"""Evidence recall on long conversations, such as LoCoMo's: each is imported, and its questions searched."""

import json
import os
from collections.abc import Iterable
from statistics import fmean

from attrs import frozen

from ctx_cli.text_layout import table
from ctx_ipc.client import StoreClient
from ctx_runtime.model.convert import Json
from evaluation.scratch import ctx, scratch_project

_CUTS = (5, 10, 20)


@frozen
class Question:
    text: str
    category: int
    relevant: tuple[str, ...]


@frozen
class Conversation:
    # With `id`, `session`, `at`, `speaker` and `text`.
    turns: tuple[Json, ...]
    queries: tuple[Question, ...]


@frozen
class ConversationSet:
    conversations: tuple[Conversation, ...]


def import_turns(client: StoreClient, turns: Iterable[Json], *, embed: bool = False) -> None:
    path = os.path.join(client.layout.root, "turns.jsonl")
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(json.dumps(turn) + "\n" for turn in turns)
    ctx(client.layout.root, "sessions", "import", path)
    if embed:
        ctx(client.layout.root, "reindex", "--vectors")


def evaluate(labelled: ConversationSet, model: str | None) -> list[tuple[Question, list[str]]]:
    """Each question, and the source ids that its search gave."""
    outcomes = []
    for conversation in labelled.conversations:
        with scratch_project(model) as client:
            import_turns(client, conversation.turns, embed=model is not None)
            for question in conversation.queries:
                found = client.call("search.query", {"query": question.text, "k": max(_CUTS)})
                if "notice" in found:
                    raise SystemExit(f"the model took no part in a search: {found['notice']}")
                outcomes.append((question, [hit["sourceId"] for hit in found["hits"]]))
    return outcomes


def report(outcomes: list[tuple[Question, list[str]]]) -> str:
    rows: list[tuple[object, ...]] = [("category", "questions", *(f"recall@{cut}" for cut in _CUTS))]
    for category in (*sorted({question.category for question, _ in outcomes}), "all"):
        group = [(set(q.relevant), found) for q, found in outcomes if category in (q.category, "all")]
        shares = (
            fmean(len(wanted & set(found[:cut])) / len(wanted) for wanted, found in group) for cut in _CUTS
        )
        rows.append((category, len(group), *(f"{share:.1%}" for share in shares)))
    return table(rows)
