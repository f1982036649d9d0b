"""Add Memory to one model request. Every function here may block.

New prompts and tool results are sent to the same operations that hooks call, so a proxied agent is given
what a hooked one would be. Earlier entries get the text that they got before, from `conversations`.
"""

import json
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from attrs import frozen

from ctx_gateway import projects
from ctx_gateway.proxy.conversations import AnchorCache, AnchorState, Conversation, anchor, anchors_of
from ctx_gateway.proxy.dialects import Dialect, Entry, Prompt, Transcript
from ctx_ipc import wire
from ctx_ipc.client import StoreClient
from ctx_ipc.connection import Unreachable, Unresponsive
from ctx_ipc.envelope import finite
from ctx_ipc.host_event import PROMPT, TOOL, TURN_END, HookEvent, object_of
from ctx_ipc.launcher import wake, why_not_wake
from ctx_ipc.offline_capture import queue_turn
from ctx_ipc.routes import retire_older_service, without_service
from ctx_runtime.base.errors import CtxError, NotInitialized, Unavailable
from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.base.system import file_stamp
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import compact_json, read_json
from ctx_runtime.model.kinds import KINDS
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.home import user_layout
from ctx_runtime.store.project import Recent
from ctx_runtime.text.frame import ADVICE
from ctx_runtime.workspace.layout import Place

log = logging.getLogger(__name__)

# After this long a request goes upstream as it came.
ADVICE_SECONDS = 6.0
_SERVICE_SECONDS = 4.0
_POLL_SECONDS = 0.02
_MAX_RESULTS = 32
_RECORD_ID = re.compile(rf"\b(?:{'|'.join(kind.prefix for kind in KINDS.values() if kind.prefix)})[\w-]+")
# As Claude Code, Codex, OpenClaw, OpenCode, Qwen Code and similar hosts word it.
_NAMED_FOLDER = re.compile(
    r"(?:<cwd>|orking directory(?: is)?:|working in the directory:)"
    r"[ \t`*\"']*((?:/|[A-Za-z]:[\\/])[^\n<`]{0,1000})"
)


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
class Advice:
    # None when there is nothing to add.
    body: bytes | None
    agent: str
    place: Place
    conversation: Conversation
    scope: bytes
    # The provider's id for the conversation, if the provider stores it.
    provider_id: object
    captures: bool
    # Whether the response is worth reading as it passes.
    reads_reply: bool


class Adviser:
    def __init__(self) -> None:
        self._anchors = AnchorCache()
        self._journals_seen = Recent[object](1024)

    def advise(self, source: RequestSource, dialect: Dialect, content: bytes) -> Advice | None:
        """None if the request is for no project of the user's, or is not understood."""
        try:
            body = object_of(read_json(content, _with_finite_numbers))
        except (ValueError, RecursionError):
            return None
        transcript = dialect.read(body)
        if not transcript.entries or (place := _place_of(source, transcript)) is None:
            return None
        scope = anchor(b"", source.agent, place.worktree, source.session or source.host_session)
        provider_id = object_of(body.get("conversation")).get("id") or body.get("conversation")
        seed = anchor(scope, provider_id or body.get("previous_response_id"))
        anchors = anchors_of(seed, transcript.entries)

        conversation = self._known_conversation(seed, anchors, transcript.answered)
        is_new, is_agent = conversation is None, bool(body.get("tools"))
        conversation = conversation or self._new_conversation(source, scope, is_agent)
        keeps_earlier = not is_new and bool(transcript.answered or not conversation.is_answered)
        conversation.tip, conversation.is_answered = anchors[-1], False
        rules, captures = "", False
        with (
            _logging_errors(source.agent),
            projects.connected(place, conversation.session, source.agent) as client,
        ):
            task, captures = "", SettingsFiles(place.layout).load()[CAPTURE]
            # First, because a read waits until the traces of the one before it are on disk.
            rules = _ask(client, "hook.rules", {})
            self._drop_forgotten(client, conversation, anchors)
            if is_new and (is_agent or source.session):
                # `clear`, because a session that has been here before no longer holds what it was given.
                task = _ask(client, "hook.start", {"source": "clear"})
            self._recall(client, conversation, transcript, anchors, task if is_agent else "", keeps_earlier)

        states = zip(transcript.entries, map(self._anchors.get, anchors), strict=True)
        additions = [(entry.slot, state.added) for entry, state in states if state and state.added]
        for slot, added in additions:
            slot.append(added)
        if rules:
            transcript.add_to_system(rules)
        return Advice(
            body=compact_json(body) if additions or rules else None,
            agent=source.agent,
            place=place,
            conversation=conversation,
            scope=scope,
            provider_id=provider_id,
            captures=captures,
            reads_reply=captures or ("input" in body and body.get("store") is not False),
        )

    def note_reply(self, advice: Advice, response_id: object) -> None:
        """Record that the provider accepted the request. The next request may come before this reply ends."""
        conversation = advice.conversation
        conversation.is_answered = True
        if provider_id := advice.provider_id or response_id:
            self._anchors.put(anchor(advice.scope, provider_id), AnchorState(conversation))

    def capture(self, advice: Advice, answer: str) -> None:
        session = advice.conversation.session
        with _logging_errors(advice.agent), projects.connected(advice.place, session, advice.agent) as client:
            _ask(client, "hook.answer", HookEvent(TURN_END, None, None, answer=answer).fields)

    def _drop_forgotten(self, client: StoreClient, conversation: Conversation, anchors: list[bytes]) -> None:
        """An addition that holds a forgotten record is not repeated, though that costs a cache miss."""
        # Each erasure makes and removes a file in its store's journal folder.
        journals = [file_stamp(layout.journal) for layout in (client.layout, user_layout())]
        if self._journals_seen.get(conversation.session) == journals:
            return
        for key, state in zip(anchors, map(self._anchors.get, anchors), strict=True):
            if (
                state
                and (ids := _RECORD_ID.findall(state.added))
                and client.call("forget.among", {"ids": ids})
            ):
                self._anchors.put(key, AnchorState(state.conversation))
        self._journals_seen.put(conversation.session, journals)

    def _known_conversation(self, seed: bytes, anchors: list[bytes], answered: int) -> Conversation | None:
        if (last := self._anchors.get(anchors[-1])) and (answered or not last.conversation.is_answered):
            return last.conversation
        for key in reversed(anchors[:answered] or [seed]):
            if state := self._anchors.get(key):
                return state.conversation if key in (seed, state.conversation.tip) else None
        return None

    def _new_conversation(self, source: RequestSource, scope: bytes, is_agent: bool) -> Conversation:
        if source.session:
            return Conversation(source.session)
        # Commands that the agent runs name the host's session, so its first real conversation takes that id.
        if source.host_session and is_agent and self._anchors.get(scope) is None:
            self._anchors.put(scope, AnchorState(conversation := Conversation(source.host_session)))
            return conversation
        return Conversation(f"{source.host_session or source.agent}-{os.urandom(6).hex()}")

    def _recall(
        self,
        client: StoreClient,
        conversation: Conversation,
        transcript: Transcript,
        anchors: list[bytes],
        task: str,
        keeps_earlier: bool,
    ) -> None:
        """Ask about each entry that the model has not answered. One that is sent again keeps what it got."""
        fresh = list(zip(transcript.entries, anchors, strict=True))[transcript.answered :][-_MAX_RESULTS:]
        for entry, key in fresh:
            earlier = self._anchors.get(key)
            if earlier and earlier.added and keeps_earlier:
                continue
            self._anchors.put(key, AnchorState(conversation))
            added = [task if key == anchors[-1] else "", _ask(client, *_event_of(entry, key))]
            self._anchors.put(key, AnchorState(conversation, "\n".join(filter(None, added))))


def _place_of(source: RequestSource, transcript: Transcript) -> Place | None:
    if source.project:
        return projects.find_project(source.project)
    # Only the first counts. A later one may have been pasted, and must not open another project's Memory.
    for text in (*transcript.system_texts, *transcript.user_texts[:8]):
        if ("orking " in text or "<cwd>" in text) and (named := _NAMED_FOLDER.search(text)):
            folder = named[1].strip()
            try:
                return projects.find_project(folder if os.path.exists(folder) else folder.rstrip(".,\"'*"))
            except NotInitialized:
                return None
    return None


def _event_of(entry: Entry, key: bytes) -> tuple[str, Json]:
    if isinstance(entry, Prompt):
        return "hook.prompt", HookEvent(PROMPT, None, None, prompt=entry.typed, promptId=key.hex()).fields
    found = {"toolName": entry.name, "toolInput": entry.arguments, "toolOutput": entry.output}
    return "hook.tool", HookEvent(
        TOOL, None, None, toolUseId=entry.call_id, failed=entry.failed, **found
    ).fields


def _ask(client: StoreClient, operation: str, fields: Json) -> str:
    """Advice with nothing recalled beside it is no reason to touch a request."""
    text = str(_answer(client, operation, fields | {"rulesApart": True})["text"])
    return "" if all(line.startswith(ADVICE) for line in text.splitlines()) else text


def _answer(client: StoreClient, operation: str, fields: Json) -> Json:
    """Wait for a service that can be woken: the v1 files do not know what a conversation has been given."""
    message, deadline = wire.request(operation, fields, client.origin), time.monotonic() + _SERVICE_SECONDS
    while True:
        try:
            return dict(client.send(message, _SERVICE_SECONDS))
        except Unreachable as failure:
            if isinstance(failure, Unresponsive):
                raise Unavailable(f"the project's service is out of reach: {failure}") from None
            if can_wake := not why_not_wake(client.layout):
                retire_older_service(client)
            if not (can_wake and time.monotonic() < deadline and wake(client.layout)):
                queue_turn(client, operation, fields)
                return dict(without_service(client, message, failure))
        time.sleep(_POLL_SECONDS)


@contextmanager
def _logging_errors(agent: str) -> Iterator[None]:
    """What was added earlier must be repeated even while nothing new can be recalled."""
    try:
        yield
    except (CtxError, OSError) as error:
        log.warning("nothing was recalled for %s: %s", agent, error)


def _with_finite_numbers(content: bytes) -> object:
    """NaN or infinity could not be written back as it came."""
    return json.loads(content, parse_float=finite, parse_constant=finite)
