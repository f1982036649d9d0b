"""Memory that every conversation is given at its start: active rules, and intents with no trigger."""

from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.approval import is_active_rule
from ctx_runtime.model.memory import INTENT, RULE, Memory


def active_rules(memories: Memories) -> list[Memory]:
    """The user's own and then the project's, each oldest first. An approval holds in one store only."""
    return [
        rule for rule in memories.of_type(RULE) if any(is_active_rule(seen, rule) for seen in memories.stores)
    ]


def untriggered_intents(memories: Memories) -> list[Memory]:
    return [intent for intent in memories.of_type(INTENT) if not intent.triggers]
