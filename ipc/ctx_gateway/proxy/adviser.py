"""Add Memory to one model request, without changing what earlier requests began with.

There are three steps, and each may block. `read` finds the conversation and what it was given before.
`recall` asks the service for more, and is the only one that can be slow, so the caller may give up on it.
`extend` saves the outcome and then writes the body. Nothing is sent that was not saved, so whatever the model
has seen can be repeated.
"""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from attrs import evolve, frozen

from ctx_gateway import projects
from ctx_gateway.proxy import recall
from ctx_gateway.proxy.conversations import (
    Conversation,
    Conversations,
    ConversationTip,
    RequestHistory,
    RequestSource,
    anchor,
    anchors_of,
)
from ctx_gateway.proxy.dialects import Dialect, Transcript
from ctx_ipc.client import StoreClient
from ctx_ipc.envelope import finite
from ctx_ipc.host_event import object_of
from ctx_runtime.base.errors import CtxError, NotInitialized
from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import compact_json, read_json
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.proxy_files import Addition, Prefix, ProxyFiles
from ctx_runtime.workspace.layout import Place

log = logging.getLogger(__name__)

_MAX_RESULTS = 32
# As Claude Code, Codex, OpenClaw, OpenCode, Qwen Code and similar hosts word it.
_NAMED_FOLDER = re.compile(
    r"(?:<cwd>|orking directory(?: is)?:|working in the directory:)"
    r"[ \t`*\"']*((?:/|[A-Za-z]:[\\/])[^\n<`]{0,1000})"
)


@frozen(kw_only=True)
class ModelRequest:
    source: RequestSource
    place: Place
    saved: ProxyFiles
    body: Json
    transcript: Transcript
    history: RequestHistory
    conversation: Conversation
    # The provider's id for the conversation, if the provider stores it.
    provider_id: object


@frozen(kw_only=True)
class Advice:
    # None when there is nothing to add.
    body: bytes | None
    agent: str
    place: Place
    prefix: Prefix
    progress: ConversationTip
    scope: str
    provider_id: object
    captures: bool
    # Whether the provider may keep the conversation, so that the next request brings none of it.
    may_be_stored: bool

    @property
    def reads_reply(self) -> bool:
        return self.captures or self.may_be_stored


class Adviser:
    def __init__(self) -> None:
        self._conversations = Conversations()

    def read(self, source: RequestSource, dialect: Dialect, content: bytes) -> ModelRequest | None:
        """None if the request is for no project of the user's, or is not understood."""
        try:
            body = object_of(read_json(content, _with_finite_numbers))
        except (ValueError, RecursionError):
            return None
        transcript = dialect.read(body)
        if not transcript.entries or (place := _place_of(source, transcript)) is None:
            return None
        scope = anchor("", source.agent, place.worktree, source.session or source.host_session)
        provider_id = object_of(body.get("conversation")).get("id") or body.get("conversation")
        seed = anchor(scope, provider_id or body.get("previous_response_id"))
        history = RequestHistory(
            scope=scope,
            seed=seed,
            anchors=anchors_of(seed, transcript.entries),
            answered=transcript.answered,
            has_tools=bool(body.get("tools")),
        )
        saved = ProxyFiles(place.layout.root)
        return ModelRequest(
            source=source,
            place=place,
            saved=saved,
            body=body,
            transcript=transcript,
            history=history,
            conversation=self._conversations.recognise(source, history, saved),
            provider_id=provider_id,
        )

    def recall(self, request: ModelRequest) -> Prefix:
        """The conversation's prefix with this request's additions, or as many as came before a failure."""
        prefix, agent = request.conversation.prefix, request.source.agent
        if request.history.answered < len(request.history.anchors):
            with _logging_errors(agent), projects.connected(request.place, prefix.session, agent) as client:
                # First, because a read waits until the traces of the one before it are on disk.
                prefix = _with_rules(client, request, prefix)
                for key, addition in _recalled(client, request):
                    prefix = _with_added(prefix, key, _save(client, request.saved, [addition]))
        return prefix

    def extend(self, request: ModelRequest, prefix: Prefix) -> Advice:
        conversation, saved, transcript = request.conversation, request.saved, request.transcript
        sent, captures = conversation.prefix, False
        with _logging_errors(request.source.agent):
            if prefix != conversation.prefix or not conversation.is_saved:
                saved.save_prefix(request.history.anchors[-1], prefix)
            sent, captures = prefix, SettingsFiles(request.place.layout).load()[CAPTURE]
        is_changed = False
        for entry, key in zip(transcript.entries, request.history.anchors, strict=True):
            if key in sent.added and (text := _text_of(saved, sent.added[key])):
                entry.slot.append(text)
                is_changed = True
        if sent.system and (text := _text_of(saved, [sent.system])):
            transcript.add_to_system(text)
            is_changed = True
        return Advice(
            body=compact_json(request.body) if is_changed else None,
            agent=request.source.agent,
            place=request.place,
            prefix=sent,
            progress=conversation.progress,
            scope=request.history.scope,
            provider_id=request.provider_id,
            captures=captures,
            may_be_stored="input" in request.body and request.body.get("store") is not False,
        )

    def note_stored(self, advice: Advice, response_id: object) -> None:
        """Save the prefix under the id by which the next request will name the provider's copy."""
        key = anchor(advice.scope, advice.provider_id or response_id)
        with _logging_errors(advice.agent):
            ProxyFiles(advice.place.layout.root).save_prefix(key, evolve(advice.prefix, added={}))

    def capture(self, advice: Advice, answer: str) -> None:
        session = advice.prefix.session
        with _logging_errors(advice.agent), projects.connected(advice.place, session, advice.agent) as client:
            recall.record_answer(client, answer)


def _with_rules(client: StoreClient, request: ModelRequest, prefix: Prefix) -> Prefix:
    rules = recall.active_rules(client)
    if (name := rules.name if rules else None) == prefix.rules:
        return prefix
    told = recall.changed_rules(rules, had_rules=not prefix.is_opening and prefix.rules is not None)
    names = _save(client, request.saved, told)
    if prefix.is_opening:
        return evolve(prefix, system=name, rules=name)
    return _with_added(evolve(prefix, rules=name), request.history.anchors[-1], names)


def _recalled(client: StoreClient, request: ModelRequest) -> Iterator[tuple[str, Addition]]:
    """For the entries that the model has not answered. One that is sent again keeps what it got."""
    history, conversation = request.history, request.conversation
    if conversation.is_new and (history.has_tools or request.source.session):
        task = recall.current_task(client)
        if task and history.has_tools:
            yield history.anchors[-1], task
    entries = list(zip(request.transcript.entries, history.anchors, strict=True))
    for entry, key in entries[history.answered :][-_MAX_RESULTS:]:
        if not (conversation.is_retry and key in conversation.prefix.added) and (
            addition := recall.bearing_on(client, entry, key)
        ):
            yield key, addition


def _save(client: StoreClient, saved: ProxyFiles, additions: Iterable[Addition]) -> list[str]:
    names = []
    for addition in additions:
        saved.save_addition(addition)
        names.append(addition.name)
        # An erasure that ran between the recall and the write has not seen this file.
        if addition.records and client.call("forget.among", {"ids": list(addition.records)}):
            saved.remove_addition(addition)
    return names


def _with_added(prefix: Prefix, key: str, names: Iterable[str]) -> Prefix:
    return evolve(prefix, added=prefix.added | {key: (*prefix.added.get(key, ()), *names)})


def _text_of(saved: ProxyFiles, names: Iterable[str]) -> str:
    """An addition that was erased is left out, though that changes the prefix."""
    return "\n".join(addition.text for addition in map(saved.addition, names) if addition)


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
