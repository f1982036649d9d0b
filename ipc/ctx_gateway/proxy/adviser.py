"""Putting Memory into one model request. What is given is decided by the hooks' operations. It all blocks."""

import json
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from attrs import frozen

from ctx_gateway import projects
from ctx_gateway.proxy.conversations import Conversation, Visit, Visits, anchor, anchors_of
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
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.home import user_layout
from ctx_runtime.store.project import Recent
from ctx_runtime.text.frame import ADVICE
from ctx_runtime.workspace.layout import Place

log = logging.getLogger(__name__)

# After this long a request goes upstream as it came.
PATIENCE_SECONDS = 6.0
_SERVICE_SECONDS = 4.0
_POLL_SECONDS = 0.02
_MOST_RESULTS = 32
_RECORD_ID = re.compile(r"\b(?:know|dead|ctx)-[\w-]+")
# As Claude Code, Codex, OpenClaw, OpenCode, Qwen Code and their kin word it.
_NAMED_FOLDER = re.compile(
    r"(?:<cwd>|orking directory(?: is)?:|working in the directory:)"
    r"[ \t`*\"']*((?:/|[A-Za-z]:[\\/])[^\n<`]{0,1000})"
)


@frozen(kw_only=True)
class Asker:
    """What the request's address and headers say."""

    agent: str
    project: str | None
    # The caller's own word that this is one conversation.
    session: str | None
    # A host's id, which its subagents and its errands, such as making a title, send too.
    host_session: str | None


@frozen(kw_only=True)
class Advice:
    # None when there is nothing to add.
    body: bytes | None
    agent: str
    place: Place
    conversation: Conversation
    scope: bytes
    # The provider's own id of a conversation that it keeps.
    kept_as: object
    captures: bool
    # Whether the response is worth reading as it passes.
    listens: bool


class Adviser:
    def __init__(self) -> None:
        self._visits = Visits()
        self._journals_seen = Recent[object](1024)

    def advise(self, asker: Asker, dialect: Dialect, content: bytes) -> Advice | None:
        """None if the request is for no project of the user's, or is not understood."""
        try:
            body = object_of(read_json(content, _with_finite_numbers))
        except (ValueError, RecursionError):
            return None
        transcript = dialect.read(body)
        if not transcript.entries or (place := _place_of(asker, transcript)) is None:
            return None
        scope = anchor(b"", asker.agent, place.worktree, asker.session or asker.host_session)
        kept_as = object_of(body.get("conversation")).get("id") or body.get("conversation")
        seed = anchor(scope, kept_as or body.get("previous_response_id"))
        anchors = anchors_of(seed, transcript.entries)

        conversation = self._continued(seed, anchors, transcript.answered)
        is_new, is_agent = conversation is None, bool(body.get("tools"))
        conversation = conversation or self._begun(asker, scope, is_agent)
        keeps_earlier = not is_new and bool(transcript.answered or not conversation.is_answered)
        conversation.tip, conversation.is_answered = anchors[-1], False
        rules, captures = "", False
        with _surviving(asker.agent), projects.connected(place, conversation.session, asker.agent) as client:
            task, captures = "", SettingsFiles(place.layout).load()[CAPTURE]
            # First, because a read waits until the traces of the one before it are on disk.
            rules = _ask(client, "hook.rules", {})
            self._drop_forgotten(client, conversation, anchors)
            if is_new and (is_agent or asker.session):
                # `clear`, because a session that has been here before no longer holds what it was given.
                task = _ask(client, "hook.start", {"source": "clear"})
            self._visit(client, conversation, transcript, anchors, task if is_agent else "", keeps_earlier)

        visits = zip(transcript.entries, map(self._visits.get, anchors), strict=True)
        additions = [(entry.slot, visit.added) for entry, visit in visits if visit and visit.added]
        for slot, added in additions:
            slot.append(added)
        if rules:
            transcript.add_to_system(rules)
        return Advice(
            body=compact_json(body) if additions or rules else None,
            agent=asker.agent,
            place=place,
            conversation=conversation,
            scope=scope,
            kept_as=kept_as,
            captures=captures,
            listens=captures or ("input" in body and body.get("store") is not False),
        )

    def note_reply(self, advice: Advice, response_id: object) -> None:
        """The provider has taken the request. The client may go on before the response has quite ended."""
        conversation = advice.conversation
        conversation.is_answered = True
        if kept_as := advice.kept_as or response_id:
            self._visits.put(anchor(advice.scope, kept_as), Visit(conversation))

    def capture(self, advice: Advice, answer: str) -> None:
        session = advice.conversation.session
        with _surviving(advice.agent), projects.connected(advice.place, session, advice.agent) as client:
            _ask(client, "hook.answer", HookEvent(TURN_END, None, None, answer=answer).fields)

    def _drop_forgotten(self, client: StoreClient, conversation: Conversation, anchors: list[bytes]) -> None:
        """An addition that holds a forgotten record is not repeated, though that costs a cache miss."""
        # Each forgetting makes and removes a file in its store's journal folder.
        journals = [file_stamp(layout.journal) for layout in (client.layout, user_layout())]
        if self._journals_seen.get(conversation.session) == journals:
            return
        for key, visit in zip(anchors, map(self._visits.get, anchors), strict=True):
            if (
                visit
                and (ids := _RECORD_ID.findall(visit.added))
                and client.call("forget.among", {"ids": ids})
            ):
                self._visits.put(key, Visit(visit.conversation))
        self._journals_seen.put(conversation.session, journals)

    def _continued(self, seed: bytes, anchors: list[bytes], answered: int) -> Conversation | None:
        if (last := self._visits.get(anchors[-1])) and (answered or not last.conversation.is_answered):
            return last.conversation
        for key in reversed(anchors[:answered] or [seed]):
            if visit := self._visits.get(key):
                return visit.conversation if key in (seed, visit.conversation.tip) else None
        return None

    def _begun(self, asker: Asker, scope: bytes, is_agent: bool) -> Conversation:
        if asker.session:
            return Conversation(asker.session)
        # Commands that the agent runs name the host's session, so its first real conversation takes that id.
        if asker.host_session and is_agent and self._visits.get(scope) is None:
            self._visits.put(scope, Visit(conversation := Conversation(asker.host_session)))
            return conversation
        return Conversation(f"{asker.host_session or asker.agent}-{os.urandom(6).hex()}")

    def _visit(
        self,
        client: StoreClient,
        conversation: Conversation,
        transcript: Transcript,
        anchors: list[bytes],
        task: str,
        keeps_earlier: bool,
    ) -> None:
        """Ask about each entry that the model has not answered. One that is sent again keeps what it got."""
        fresh = list(zip(transcript.entries, anchors, strict=True))[transcript.answered :][-_MOST_RESULTS:]
        for entry, key in fresh:
            earlier = self._visits.get(key)
            if earlier and earlier.added and keeps_earlier:
                continue
            self._visits.put(key, Visit(conversation))
            added = [task if key == anchors[-1] else "", _ask(client, *_event_of(entry, key))]
            self._visits.put(key, Visit(conversation, "\n".join(filter(None, added))))


def _place_of(asker: Asker, transcript: Transcript) -> Place | None:
    if asker.project:
        return projects.find_project(asker.project)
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
        return "hook.prompt", HookEvent(PROMPT, None, None, prompt=entry.text, promptId=key.hex()).fields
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
def _surviving(agent: str) -> Iterator[None]:
    """What was added earlier must be repeated even while nothing new can be recalled."""
    try:
        yield
    except (CtxError, OSError) as error:
        log.warning("nothing was recalled for %s: %s", agent, error)


def _with_finite_numbers(content: bytes) -> object:
    """Any other could not be written back as it came."""
    return json.loads(content, parse_float=finite, parse_constant=finite)
