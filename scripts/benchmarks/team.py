"""A real PostgreSQL with 50 clients, at the least and the greatest size.

One client is a whole store with its service. The other 49 are connections that listen, pull and push as a
service does and keep nothing, since 50 stores of 100,000 records would measure only the machine.
"""

import json
import os
import pty
import re
import select
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks import texts
from benchmarks.harness import CTX, Bench, command, megabytes, seconds
from ctx_actors.team.exchange import DatabaseSync
from ctx_actors.team.session import DatabaseSession
from ctx_actors.team.space import Space
from ctx_ipc import control
from ctx_ipc.bulk import as_the_writer
from ctx_ipc.client import StoreClient
from ctx_runtime.base import clock
from ctx_runtime.base.errors import NotFound
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.identity import new_id
from ctx_runtime.model.kinds import KNOWLEDGE
from ctx_runtime.model.memory import Knowledge
from ctx_runtime.team.connection import saved_connection
from ctx_runtime.team.rows import PAGE_ROWS, Push
from ctx_runtime.team.sync_state import SyncCursor

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from postgres import OWNER, Database, password_for, running_server

_CROWD = 49
_ROUNDS = 9
_LOGIN = ("--project", "shop", "--password-stdin")


def run(bench: Bench) -> None:
    costs: dict[int, dict[str, float]] = {}
    with running_server([], fsync="on") as server:
        for size in (small := min(bench.sizes), large := max(bench.sizes)):
            database = server.new_database()
            costs[size] = _at_size(bench, database, size, is_largest=size == large)
    for name, cost in costs[large].items():
        bench.report(f"{name}, {large:,} against {small:,}", cost / costs[small][name], "x", at_most=1.5)


def _at_size(bench: Bench, database: Database, size: int, *, is_largest: bool) -> dict[str, float]:
    url, password = database.url(OWNER), password_for(OWNER)
    root = bench.project(f"team-{size}")
    command(root, "team", "init", url, *_LOGIN, stdin=password.encode())
    with ExitStack() as stack:
        writer = Space(stack.enter_context(DatabaseSession(url, password)), "shop")
        records = _pushes(texts.memories(size))
        for start in range(0, size, PAGE_ROWS):
            writer.push(tuple(records[start : start + PAGE_ROWS]))
        client = stack.enter_context(bench.served(root))
        _first_sync(bench, client, url, password, size)
        whole = statistics.median(bench.in_units([partial(command, root, "team", "sync")] * _ROUNDS))
        bench.report(f"`ctx team sync` with nothing to do, whole process, at {size:,}", whole, "B")
        if is_largest:
            _crowd(bench, client, url, password, stack)
            _hook(bench, client, database)
    with DatabaseSession(url, password) as session, _alone(client) as call:
        space = Space(session, "shop")
        sync = partial(DatabaseSync, call, saved_connection(client.layout), space)
        sync().run()
        costs = {"`ctx team sync`": whole}
        for changed in (0, 1, 100):
            costs[name := f"a sync of {changed} changes"] = _sync_cost(sync, space, changed)
            bench.report(f"{name} at {size:,}", costs[name], "B")
    return costs


def _pushes(statements: Iterator[str]) -> list[Push]:
    records = (
        Knowledge(
            knowledge_id=new_id(KNOWLEDGE.prefix, at),
            statement=text,
            status="verified",
            created_at=at,
            updated_at=at,
        ).sealed()
        for text, at in zip(statements, iter(clock.now, None), strict=False)
    )
    return [
        Push(id=r.key, action="send", kind=r.KIND, revision=r.revision, body=json.dumps(to_json(r)))
        for r in records
    ]


def _first_sync(bench: Bench, client: StoreClient, url: str, password: str, size: int) -> None:
    """The whole command, with a terminal for its progress bar."""
    screen, terminal = pty.openpty()
    unit, began, shown, peak = bench.unit(), time.perf_counter(), b"", 0.0
    program = [CTX, "team", "connect", url, *_LOGIN, "--trust"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen(
        program, cwd=client.layout.root, env=os.environ | {"TERM": "xterm"}, **pipes
    ) as process:
        process.stdin.write(password.encode())
        process.stdin.close()
        while not select.select([process.stdout], [], [], 0)[0]:
            peak = max(peak, megabytes(process.pid))
            if select.select([screen], [], [], 0.05)[0]:
                shown += os.read(screen, 1 << 16)
        result = json.load(process.stdout)
    taken = time.perf_counter() - began
    for descriptor in (screen, terminal):
        os.close(descriptor)
    if result["shared"] != size or client.call("project.status")["verifiedMemories"] != size:
        raise SystemExit(f"the first sync did not bring all {size} records")
    steps = set(re.findall(rb"(\d+)/%d" % size, shown))
    bench.report(f"first sync of {size:,}, for each 1,000 records", taken / unit / (size / 1000), "B")
    bench.report(f"first sync of {size:,}, in all", taken, "s")
    bench.report(f"first sync of {size:,}, steps that its progress bar showed", len(steps), "", at_least=2)
    bench.report(f"first sync of {size:,}, the command's peak memory", peak, "MB")
    service = control.status(client)["lease"]["pid"]
    bench.report(f"first sync of {size:,}, the service's peak memory", megabytes(service), "MB")


def _crowd(bench: Bench, client: StoreClient, url: str, password: str, stack: ExitStack) -> None:
    crowd = [Space(stack.enter_context(DatabaseSession(url, password)), "shop") for _ in range(_CROWD)]
    [(seq, mark)] = crowd[0].session.run(
        "SELECT last_seq, mark::text FROM ctx_team.pushes ORDER BY 1 DESC LIMIT 1"
    )
    cursors = dict.fromkeys(crowd, SyncCursor(seq=seq, mark=mark))
    for space in crowd:
        space.listen()

    def follow(space: Space, own: list[Push], expected: set[str]) -> None:
        for push in own:
            space.push((push,))
        while expected:
            if not space.session.was_notified() and not select.select([space.session], [], [], 30)[0]:
                raise SystemExit("a client was never told of a change")
            space.session.was_notified()
            while (page := space.fetch(cursors[space])).rows:
                cursors[space], expected = page.end, expected - {row.id for row in page.rows}

    def spread(writers: int) -> None:
        pushes = _pushes(f"Written by client {n} at {time.time()}" for n in range(writers))
        ids = {push.id for push in pushes}
        for done in [pool.submit(follow, s, pushes[n : n + 1], ids) for n, s in enumerate(crowd)]:
            done.result()
        while not _has_all(client, ids):
            time.sleep(0.002)

    with ThreadPoolExecutor(_CROWD) as pool:
        for name, writers in (("one change", 1), (f"a change from each of {_CROWD} at once", _CROWD)):
            taken = bench.in_units([partial(spread, writers)] * _ROUNDS)
            bench.report(f"until every client has {name}", statistics.median(taken), "B")


def _has_all(client: StoreClient, ids: set[str]) -> bool:
    try:
        return all(client.call_here("search.get", {"id": key}) for key in ids)
    except NotFound:
        return False


def _hook(bench: Bench, client: StoreClient, database: Database) -> None:
    """The states take turns, so that a drift of the machine falls on all alike."""
    server, root = database.server, client.layout.root
    taken: dict[str, list[float]] = {"up": [], "down": [], "frozen": []}

    def prompts(state: str) -> None:
        # A write gives the syncer something that it cannot send.
        client.call("memory.remember", {"text": f"Written at {time.time()}"})
        session = os.urandom(4).hex()
        payloads = (json.dumps({"session_id": session, "prompt": text}) for text in texts.queries(30))
        hook = partial(command, root, "hook", "claude-code", "user-prompt")
        replies: list[bytes] = []
        taken[state] += bench.in_units(
            partial(lambda p: replies.append(hook(stdin=p.encode())), p) for p in payloads
        )
        if not any(b"additionalContext" in reply for reply in replies):
            raise SystemExit("the prompt hook never gave anything")

    for _ in range(3):
        control.stop(client)
        control.start(client)
        command(root, "team", "sync")
        prompts("up")
        with _frozen(database):
            prompts("frozen")
        server.crash()
        prompts("down")
        server.start()
    up = statistics.median(taken.pop("up"))
    bench.report("prompt hook with the database up", up, "B")
    for state, times in taken.items():
        bench.report(
            f"prompt hook with it {state}, against that", statistics.median(times) / up, "x", at_most=1.1
        )


@contextmanager
def _frozen(database: Database) -> Iterator[None]:
    """Our own server and its backends take connections and statements, and answer none."""
    backends = database.query("postgres", "SELECT pid FROM pg_stat_activity WHERE application_name = 'ctx'")
    pids = [
        int((database.server.data / "postmaster.pid").read_text().split()[0]),
        *(pid for (pid,) in backends),
    ]
    try:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@contextmanager
def _alone(client: StoreClient) -> Iterator:
    """With no service, whose own syncer would take the changes first."""
    control.set_enabled(client, False)
    with as_the_writer(client) as call:
        yield call


def _sync_cost(sync: partial[DatabaseSync], space: Space, changed: int) -> float:
    statements, units, taken = texts.memories(changed * _ROUNDS * 3), [], []
    for _ in range(_ROUNDS * 3):
        if changed:
            space.push(tuple(_pushes(next(statements) for _ in range(changed))))
        units.append(seconds(partial(subprocess.run, [sys.executable, "-c", "pass"])))
        began = time.perf_counter()
        if sync().run().received != changed:
            raise SystemExit("a sync did not bring what had changed")
        taken.append(time.perf_counter() - began)
    return statistics.median(taken) / statistics.median(units)
