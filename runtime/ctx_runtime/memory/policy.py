"""Which new Memory waits for a person's review. Every command, tool and route that saves one asks here.

    proposed with `learn` or `deadend`, or extracted by a model     waits
    a rule, unless a person gives it as their own                   waits
    anything else                                                   is verified at once

Verifying a record retires what it supersedes. If that includes an active rule, only a person can do it
(`transitions.require_replaceable`), and is shown the rule first, since a bare id says nothing.
"""

from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.approval import by_a_person
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json
from ctx_runtime.model.memory import RULE, Memory, type_of


def needs_review(caller: Caller, draft: Memory, *, proposed: bool) -> bool:
    """`draft` has its source and trust already."""
    if proposed or draft.source == "model":
        return True
    is_from_the_user = by_a_person(caller) and draft.source == "user" and draft.trusted != "low"
    return type_of(draft) == RULE and not is_from_the_user


def rules_retired_by(memories: Memories, successor: Memory) -> tuple[str, ...]:
    """The text of each verified rule that goes when `successor` is verified. Ask before that is applied."""
    superseded = memories.for_lookup(["verified"]).among(successor.supersedes)
    return tuple(old.text for old in superseded if type_of(old) == RULE)


def notice_of_rules(memories: Memories, *successors: Memory) -> Json:
    """A key for a write's reply. It is a list of plain text, which a receipt leaves out of the journal."""
    texts = [text for successor in successors for text in rules_retired_by(memories, successor)]
    return {"retiresRules": texts} if texts else {}
