"""A pin is verified Knowledge of the kind `pin`. The pack holds every one."""

from attrs import evolve

from ctx_runtime.memory.access import Memories
from ctx_runtime.model.memory import Knowledge

PIN = "pin"
MOST_PINS = 20


def pins(memories: Memories) -> list[Knowledge]:
    """The project's, oldest first."""
    return evolve(memories, with_user_store=False).of_type(PIN)
