"""`ctx team sync`, `status` and `share`. A sync runs in the command, so that it works with no service."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ctx_actors.team.exchange import DatabaseSync, sync_folder
from ctx_actors.team.sync_lock import hold_sync_lock
from ctx_cli.declare import Arguments
from ctx_cli.progress import progress_bar
from ctx_ipc import control, wire
from ctx_ipc.bulk import as_the_writer
from ctx_ipc.client import StoreClient
from ctx_ipc.connection import Unreachable
from ctx_ipc.launcher import why_not_wake
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.base.system import make_folder
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.store.creation import initialize
from ctx_runtime.store.home import user_place
from ctx_runtime.store.project import Project
from ctx_runtime.team.connection import Team, password_of, require_connection

_READER = "you are a reader of this project, so what you change stays on this machine"


@contextmanager
def store_for(client: StoreClient, given: Arguments, *, create: bool = False) -> Iterator[StoreClient]:
    """The project's client, or with `--user` the user's own."""
    if not given.get("user"):
        client.layout.require()
        yield client
        return
    place = user_place()
    if create:
        make_folder(place.layout.root, 0o700)
        initialize(place.layout)
    elif not place.layout.initialized:
        raise InvalidRequest("you have no user Memory, and no `ctx team connect URL --user` was run")
    with StoreClient(place, "cli") as users:
        yield users


def status(client: StoreClient, given: Arguments) -> Json:
    with store_for(client, given) as client:
        state = report(client, given.get("limit"))
        with suppress(Unreachable):
            state["problems"] += filter(None, [client.ask_service(wire.STATUS).get("teamProblem")])
        return state


def sync(client: StoreClient, given: Arguments) -> Json:
    with store_for(client, given) as client:
        if given.get("dryRun"):
            if given.get("restore"):
                raise InvalidRequest("--restore writes only what the team has had already; run it alone")
            return {"dryRun": True} | report(client, given.get("limit"))
        team = require_connection(Project(client.layout))
        return sync_now(client, team, restore=bool(given.get("restore")))


def share(client: StoreClient, given: Arguments) -> Json:
    """A team that is out of reach gets the handoff at the next sync."""
    handed: Json = client.call_here("team.share", given)
    try:
        state = sync_now(client, require_connection(Project(client.layout)))
    except Unavailable as error:
        return handed | {"sent": False, "warning": f"it goes at the next sync, since {error}"}
    return handed | ({"sent": False, "warning": _READER} if state.get("role") == "reader" else {"sent": True})


def sync_now(client: StoreClient, team: Team, *, restore: bool = False) -> Json:
    about: Json = {}
    with ExitStack() as stack:
        space = None
        if team.url is not None:
            from ctx_actors.team.session import DatabaseSession
            from ctx_actors.team.space import Space

            session = stack.enter_context(DatabaseSession(team.url, password_of(client.layout, team)))
            space = Space(session, team.project)
        with hold_sync_lock(client.layout), as_the_writer(client) as call, progress_bar("Syncing") as advance:
            if space:
                counts = DatabaseSync(call, team, space, advance).run()
            else:
                counts = sync_folder(call, team, advance, asked=True, restore=restore)
        if space:
            role = space.role()
            about = {"login": space.login, "role": role} | ({"warning": _READER} if role == "reader" else {})
    return {**to_json(counts), **about, **client.call_here("team.summary")}


def report(client: StoreClient, limit: int | None = None) -> Json:
    state: Json = client.call_here("team.status", {} if limit is None else {"limit": limit})
    return state


def keep_syncing(client: StoreClient, *, renewed: bool) -> None:
    """Leave further syncs to the service. `renewed` restarts it, so that it sees a password's variable."""
    if renewed:
        control.renew(client)
    if why_not_wake(client.layout):
        control.reload(client)
    else:
        control.start(client, stay=False)
