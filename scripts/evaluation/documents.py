"""Does a knowledge base answer questions about Trio from Trio's own manual?

    PYTHONPATH=scripts python -m evaluation.documents PATH/TO/trio-0.35.0/docs/source

The questions and their sections are model-labelled, and were written before the first run.
"""

import argparse
import json

from evaluation.scratch import ctx, scratch_project

_TOP, _TARGET = 3, 8
# Each question, with the headings of the sections that answer it.
QUESTIONS = {
    "How do I put a timeout on a block of code?": ("A simple timeout example", "Cancellation and timeouts"),
    "How can I protect cleanup code from being cancelled?": (
        "Cancellation semantics",
        "Cancellation API details",
    ),
    "What happens when several child tasks raise exceptions at once?": ("Errors in multiple child tasks",),
    "How do I start a task from a function that has no nursery of its own?": (
        "Spawning tasks without becoming a parent",
    ),
    "What buffer size should I give a memory channel?": ("Buffering in channels",),
    "How do I call back into Trio from a worker thread?": (
        "Getting back into the Trio thread from another thread",
    ),
    "How can I run Trio inside a Qt GUI event loop?": (
        'Using "guest mode" to run Trio on top of other event loops',
        'What is "guest mode"?',
        "Implementing guest mode for your favorite event loop",
    ),
    "Why do I get a warning that a coroutine was never awaited?": ("Warning: don't forget that ``await``!",),
    "How do I make tests that sleep run instantly with a fake clock?": ("Time and timeouts",),
    "Is it safe to yield inside a nursery in an async generator?": ("Cancel scopes and nurseries",),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="docs/source of Trio's source distribution")
    options = parser.parse_args()
    with scratch_project() as client:
        ctx(
            client.layout.root, "kb", "import", "--source", "trio", "--create-source", "--dir", options.folder
        )
        ranks = {}
        for question, right in QUESTIONS.items():
            hits = client.call("kb.query", {"query": question, "limit": 10})["hits"]
            found = (rank for rank, hit in enumerate(hits, 1) if set(hit["headings"][-1:]) & set(right))
            ranks[question] = next(found, None)
    answered = sum(rank is not None and rank <= _TOP for rank in ranks.values())
    print(json.dumps({"inTopThree": answered, "of": len(ranks), "ranks": ranks}, indent=2))
    return int(answered < _TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
