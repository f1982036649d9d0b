"""Recognise a conversation from one request to the next.

A client never sees what the proxy adds, and sends its own history again each time. So each entry of that
history has an anchor, a hash of the prompts and tool call ids up to it. Anchors ignore what hosts rewrite:
cache breakpoints, their own notes, old tool output and reasoning.

What was added is saved under the anchor at which a request ended, and found again by looking back through the
history. Only where each conversation has got to is held in memory, to tell a retry or an edit from progress.
"""

import hashlib
import os
from collections.abc import Sequence

from attrs import define, evolve, frozen

from ctx_gateway.proxy.dialects import Entry, Prompt
from ctx_runtime.store.project import Recent
from ctx_runtime.store.proxy_files import Prefix, ProxyFiles


@frozen(kw_only=True)
class RequestSource:
    """What the request's address and headers say."""

    agent: str
    project: str | None
    # A conversation id that the caller chose.
    session: str | None
    # A host's id, which its subagents and its side requests, such as for a title, send too.
    host_session: str | None


@frozen(kw_only=True)
class RequestHistory:
    """A request's entries, as anchors."""

    # The agent, the worktree and the session that the request names.
    scope: str
    # Stands for what the provider has stored of the conversation.
    seed: str
    anchors: Sequence[str]
    # How many of them the model has answered.
    answered: int
    has_tools: bool


@define
class ConversationTip:
    # The anchor that a request must build on to be the same conversation.
    tip: str
    is_answered: bool = False


@frozen(kw_only=True)
class Conversation:
    """One line of history. A regenerated or edited message starts another, as does a subagent."""

    # What it was given before this request.
    prefix: Prefix
    progress: ConversationTip
    is_new: bool = False
    # The same request as last time, which gets the same additions.
    is_retry: bool = False
    # Whether looking back from this request finds `prefix` as it is.
    is_saved: bool = False


def anchor(previous: str, *parts: object) -> str:
    digest = hashlib.sha256(previous.encode())
    for part in parts:
        digest.update(str(part).encode(errors="surrogatepass") + b"\0")
    return digest.hexdigest()[:32]


def anchors_of(seed: str, entries: Sequence[Entry]) -> list[str]:
    anchors = []
    for entry in entries:
        anchors.append(seed := anchor(seed, entry.text if isinstance(entry, Prompt) else entry.call_id))
    return anchors


class Conversations:
    """Threads may share it."""

    def __init__(self) -> None:
        self._progress = Recent[ConversationTip](4096)

    def recognise(self, source: RequestSource, history: RequestHistory, saved: ProxyFiles) -> Conversation:
        tip, answered = history.anchors[-1], history.anchors[: history.answered]
        at_tip = saved.prefix(tip)
        earlier = next(filter(None, map(saved.prefix, [*reversed(answered), history.seed])), None)
        last = at_tip and self._progress.get((history.scope, at_tip.session))
        if at_tip and last and last.tip == tip and _repeats(at_tip, last, earlier if answered else None):
            last.is_answered = False
            return Conversation(prefix=at_tip, progress=last, is_retry=True, is_saved=True)

        last = earlier and self._progress.get((history.scope, earlier.session))
        # After a restart nothing is known of its progress, and it is taken to go on.
        goes_on = earlier is not None and (not last or not answered or last.tip in answered)
        session = earlier.session if earlier and goes_on else self._new_session(source, history)
        prefix = evolve(earlier or Prefix(session), session=session, is_opening=not (earlier or answered))
        self._progress.put((history.scope, session), progress := ConversationTip(tip))
        is_saved = prefix == earlier and at_tip is None
        return Conversation(prefix=prefix, progress=progress, is_new=not goes_on, is_saved=is_saved)

    def _new_session(self, source: RequestSource, history: RequestHistory) -> str:
        if source.session:
            return source.session
        # Commands that the agent runs name the host's session, so its first real conversation takes that id.
        hosts = source.host_session
        if hosts and history.has_tools and self._progress.get((history.scope, hosts)) is None:
            return hosts
        return f"{hosts or source.agent}-{os.urandom(6).hex()}"


def _repeats(at_tip: Prefix, last: ConversationTip, earlier: Prefix | None) -> bool:
    """The same words after an answer are another conversation, unless they build on the same additions."""
    if earlier is None:
        return not last.is_answered
    return at_tip.system == earlier.system and earlier.added.items() <= at_tip.added.items()
