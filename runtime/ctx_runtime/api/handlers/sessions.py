"""Listing and showing sessions, each with the progress of its extraction."""

from attrs import field, frozen

from ctx_runtime.extraction.progress import with_progress
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.record import not_negative
from ctx_runtime.model.turn import Session
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.sessions.digest import read_digest
from ctx_runtime.sessions.digest_text import brief
from ctx_runtime.sessions.handlers import NamedSession, TimelineRow
from ctx_runtime.sessions.summary import text_of
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns

_MOST = 2**31


@frozen(kw_only=True)
class ListSessions(Strict):
    host: str | None = None
    limit: int = field(default=50, validator=not_negative)


@frozen(kw_only=True)
class ShowSession(NamedSession):
    limit: int = field(default=50, validator=not_negative)
    # Without one, the last page.
    offset: int | None = field(default=None, validator=not_negative)


@frozen
class SessionList:
    total: int
    sessions: tuple[Session, ...]


@frozen
class SessionPage:
    session: Session
    summary: tuple[str, ...]
    offset: int
    turns: tuple[TimelineRow, ...]
    digest: str | None = field(default=None, metadata=OPTIONAL)


@operation("session.list", "read", needs_index=True)
def list_sessions(store: Reader, caller: Caller, request: ListSessions) -> HandlerResult[SessionList]:
    """List stored conversations, the latest first."""
    turns = Turns(store)
    hosts, host = turns.hosts() if request.host else [], request.host
    if host and host not in hosts:
        # `claude` is the name of `claude-code` in every other command.
        host = next((h for h in hosts if f"{h}-".lower().startswith(f"{host}-".lower())), host)
    listed = turns.sessions(min(request.limit, _MOST), host)
    page = SessionList(turns.totals()[0], tuple(with_progress(store, s, caller.now) for s in listed))
    warning = f"no conversation is from that host; they are from {', '.join(hosts)}"
    return HandlerResult(page, notices={"warning": warning} if hosts and host not in hosts else {})


@operation("session.show", "read", needs_index=True)
def show_session(store: Reader, caller: Caller, request: ShowSession) -> SessionPage:
    """Show a conversation's digest and summary, and one page of its turns."""
    turns = Turns(store)
    session = with_progress(store, turns.session(turns.named(caller, request.id)), caller.now)
    offset = max(session.turns - request.limit, 0) if request.offset is None else min(request.offset, _MOST)
    rows = map(TimelineRow.of, turns.page(session.id, offset, min(request.limit, _MOST)))
    summary, digest = tuple(map(text_of, turns.summary(session.id))), read_digest(store, session.id)
    return SessionPage(session, summary, offset, tuple(rows), brief(digest) if digest else None)
