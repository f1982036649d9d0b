"""Plant pins and facts early in long conversations, compact them, and count what can still be had.

The rest of each conversation talks of the same services in the same words, so a fact is not the only match.
"""

import random
from collections.abc import Iterator
from itertools import count, islice

from attrs import frozen

from ctx_cli.text_layout import table
from ctx_runtime.base.clock import seconds_after
from ctx_runtime.model.convert import Json
from evaluation.conversations import import_turns
from evaluation.scratch import scratch_project

_SERVICES = ("billing", "checkout", "search", "inventory", "shipping", "login", "reports", "mailer")
# How a fact is said, how it is asked for later, and how its topic comes up in passing.
_FACTS = (
    ("The {s} service listens on port {v} in staging.", "which port does {s} use on staging?", "port"),
    ("For {s} we settled on a timeout of {v} ms.", "what timeout did we pick for {s}?", "timeout"),
    ("Ticket PAY-{v} tracks the {s} migration.", "what is the ticket for migrating {s}?", "migration"),
    ("By the way, {s} backups land in the bucket cold-{v}.", "where are the {s} backups stored?", "backup"),
    ("The {s} rollout is behind the flag exp_{v}.", "name of the feature flag for {s}", "flag"),
    (
        "Customers on {s} are capped at {v} requests an hour.",
        "how many requests may a {s} customer make?",
        "request",
    ),
    ("Build {v} was the last one where {s} passed.", "last good build of {s}", "build"),
    ("{s} 的缓存过期时间定为 {v} 秒。", "{s} 缓存多久过期？", "缓存"),
)
_RULES = ("Never deploy {s} on a Friday.", "Do not change the public API of {s}.", "Keep {s} on Python 3.11.")
_CHATTER = (
    ("user", "Can you look at the {t} handling in {s}? It behaves oddly after the change to {o}."),
    (
        "assistant",
        "I read src/{s}/{f}.py. The {t} logic is shared with {o}, so I will test it, then move it.",
    ),
    ("tool", "pytest tests/{s}/test_{f}.py\n{n} passed, 1 warning: {t} fixture of {o} is deprecated"),
    (
        "assistant",
        "The {s} tests pass. I renamed {f}_{n} and left the {t} code in {o} as it was. Shall I go on?",
    ),
)
_FILES = ("client", "models", "routes", "worker", "config", "schema")
_START = "2026-08-01T09:00:00Z"
_SEEDS, _LENGTHS = range(2), (300, 3000)
_PINS, _PLANTED, _HITS = 20, 30, 10


@frozen
class Retention:
    turns: int
    pack_tokens: int
    pins: int
    facts_in_pack: int
    facts_found: int


def chatter(chance: random.Random) -> Iterator[tuple[str, str]]:
    """Roles and texts, without end."""
    while True:
        service, other = chance.sample(_SERVICES, 2)
        topic = chance.choice(_FACTS)[2]
        for role, form in _CHATTER:
            yield (
                role,
                form.format(s=service, o=other, t=topic, f=chance.choice(_FILES), n=chance.randrange(99)),
            )


def as_lines(session: str, said: Iterator[tuple[str, str]]) -> Iterator[Json]:
    for number, (role, text) in zip(count(), said):
        at = seconds_after(_START, 20 * number)
        yield {"session": session, "id": str(number), "at": at, "role": role, "text": text}


def evaluate(model: str | None) -> list[Retention]:
    return [_one(random.Random(f"{seed}/{length}"), length, model) for length in _LENGTHS for seed in _SEEDS]


def report(runs: list[Retention]) -> str:
    rows: list[tuple[object, ...]] = [
        ("turns", "pack tokens", "pins in pack", "facts in pack", "or one search away")
    ]
    for run in runs:
        facts = (f"{number}/{_PLANTED}" for number in (run.facts_in_pack, run.facts_found))
        rows.append((run.turns, run.pack_tokens, f"{run.pins}/{_PINS}", *facts))
    pins, found = sum(run.pins for run in runs), sum(run.facts_found for run in runs)
    rows.append(("all", "", f"{pins / _PINS / len(runs):.0%}", "", f"{found / _PLANTED / len(runs):.1%}"))
    return table(rows)


def _one(chance: random.Random, length: int, model: str | None) -> Retention:
    pins = chance.sample([rule.format(s=service) for rule in _RULES for service in _SERVICES], _PINS)
    chosen = chance.sample([(fact, service) for fact in _FACTS for service in _SERVICES], _PLANTED)
    values = list(map(str, chance.sample(range(10_000, 60_000), _PLANTED)))
    said = list(islice(chatter(chance), length - _PLANTED))
    for ((statement, _, _), service), value in zip(chosen, values, strict=True):
        said.insert(
            chance.randrange(70), (chance.choice(("user", "assistant")), statement.format(s=service, v=value))
        )
    with scratch_project(model) as client:
        for pin in pins:
            client.call("pin.add", {"statement": pin})
        import_turns(client, as_lines("long", iter(said)), embed=model is not None)
        client.call("session.compact", {"id": "long"})
        pack = client.call("pack.compile", {"session": "long"})
        in_pack = found = 0
        for ((_, question, _), service), value in zip(chosen, values, strict=True):
            hits = client.call("search.query", {"query": question.format(s=service), "k": _HITS})["hits"]
            in_pack += value in pack["text"]
            found += value in pack["text"] or any(value in hit["preview"] for hit in hits)
    tokens = pack["identity"]["tokenEstimate"]["output"]
    return Retention(length, tokens, sum(pin in pack["text"] for pin in pins), in_pack, found)
