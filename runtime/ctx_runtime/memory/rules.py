"""Memory that is given regardless of the prompt.

Active rules and intents with no trigger are given when a conversation starts. Pins, which are verified
Knowledge of the type `pin`, go into every Context Pack.
"""

from attrs import evolve

from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.approval import is_active_rule
from ctx_runtime.model.memory import INTENT, RULE, Knowledge, Memory


def active_rules(memories: Memories) -> list[Memory]:
    """The user's own and then the project's, each oldest first. An approval holds in one store only."""
    return [
        rule
        for rule in memories.of_type(RULE)
        if any(is_active_rule(store, rule) for store in memories.stores)
    ]


def untriggered_intents(memories: Memories) -> list[Memory]:
    return [intent for intent in memories.of_type(INTENT) if not intent.triggers]


PIN = "pin"
MOST_PINS = 20


def pins(memories: Memories) -> list[Knowledge]:
    """The project's pins, oldest first."""
    return evolve(memories, with_user_store=False).of_type(PIN)
