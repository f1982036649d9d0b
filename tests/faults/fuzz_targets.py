"""The parsers that we wrote. Each takes any bytes, and must succeed or refuse them in its own way."""

import json
import shutil
import socket
from contextlib import closing, suppress
from pathlib import Path

from attrs import evolve

from ctx_cli.hosts.hooks import process as hook_process
from ctx_cli.hosts.hooks.relay import OPERATIONS
from ctx_cli.hosts.registry import HOSTS
from ctx_ipc import inbox, wire
from ctx_ipc.connection import Connection, Unreachable
from ctx_ipc.envelope import envelope_of, parse_json
from ctx_ipc.host_event import EVENTS
from ctx_ipc.lease import Lease
from ctx_runtime.api.requests import prepare
from ctx_runtime.base.errors import CtxError
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.identity import compact_json
from ctx_runtime.operations.execution import run_read
from ctx_runtime.store.creation import initialize
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.journal.stream import Stream
from ctx_runtime.store.v1 import file_format
from ctx_runtime.store.v1.fallback import open_fallback
from projects import FIXTURES, Project

NAMES = ("frames", "messages", "letters", "journal_lines", "v1_files", "hook_payloads")
_LEASE = Lease({"port": 1, "token": "t", "proof": "p", "version": "1"})
WELCOME = b"HTTP/1.1 101 \r\nX-Ctx-Proof: p\r\n\r\n"


class Targets:
    """A small store to parse against, and for each target the sound inputs to start from."""

    def __init__(self, folder):
        self.project = project = Project(Path(folder, "project"))
        project.root.mkdir()
        initialize(project.layout)
        project.configure("[checkpoint]\nmin_interval_seconds = 0\n")
        self._origin = project.client().origin
        self._sent = self._fill_store()
        self._caller = envelope_of(self._sent[0]).request().caller
        self._index = open_fallback(project.layout, "")
        self._stream = Stream(str(Path(folder, "journal")), "records")
        Path(self._stream.folder).mkdir(parents=True)
        self._journal = (project.store / "journal/records/000001.jsonl").read_bytes()
        self._v1 = Project(shutil.copytree(project.root, Path(folder, "v1")))
        shutil.rmtree(self._v1.layout.journal)
        listed = (
            self._v1.store / name for name in ("manifest.json", *file_format.all_files(self._v1.layout))
        )
        self._files = {path: path.read_bytes() for path in listed if path.exists()}

    def seeds(self, name):
        postmark = {"formatVersion": 1, "storeId": read_identity(self.project.layout).store_id}
        replies = (b'{"id":"a","result":[1]}', b'{"id":"a","error":{"code":"not_found","message":"x"}}')
        return {
            "frames": [
                *(WELCOME + b"\x81%c" % len(reply) + reply for reply in replies),
                WELCOME + b'\x89\x01x\x01\x7e\x00\x01{\x80\x0b"result":1}',
            ],
            "messages": list(map(compact_json, self._sent)),
            "letters": [compact_json(postmark | m | {"caller": to_json(self._caller)}) for m in self._sent],
            "journal_lines": [self._journal, self._journal.partition(b"\n")[0] + b"\n"],
            "v1_files": [bytes([number]) + data for number, data in enumerate(self._files.values())],
            "hook_payloads": [path.read_bytes() for path in sorted(FIXTURES.glob("hosts/*/*.json"))],
        }[name]

    def frames(self, data):
        """What the client reads from a port."""
        connection = Connection.__new__(Connection)
        connection._socket, far = socket.socketpair()
        connection._unread, connection._deadline = bytearray(), None
        with far, closing(connection), suppress(Unreachable, ConnectionError, CtxError):
            far.sendall(data[:200] + data[200:].replace(b"\x89", b"")[:4000])
            far.shutdown(socket.SHUT_WR)
            connection._shake_hands(_LEASE)
            wire.result_of(connection.exchange(b"{}", None))

    def messages(self, data):
        """A request, through its handler and into the index. Its paths stay inside the scratch project."""
        with suppress(CtxError):
            envelope = envelope_of(parse_json(data.decode(errors="replace")))
            here = {key: self._origin[key] for key in ("worktree", "cwd")}
            if envelope.op in {message["op"] for message in self._sent}:
                self._run(evolve(envelope, origin=evolve(envelope.origin, **here)).request())

    def letters(self, data):
        with suppress(CtxError):
            request = inbox.request_in(self.project.layout, data)
            here = evolve(request.caller, worktree=self._caller.worktree, cwd=self._caller.cwd)
            if request.operation.name in {message["op"] for message in self._sent}:
                self._run(evolve(request, caller=here))

    def journal_lines(self, data):
        """Whatever is accepted is a beginning of what was written."""
        Path(self._stream.path(1)).write_bytes(data)
        with suppress(CtxError):
            end = self._stream.verify()
            assert not self._journal.startswith(data[:73]) or self._journal.startswith(data[: end.offset])

    def v1_files(self, data):
        """The first byte chooses a file of the other tool's store, and the rest takes its place."""
        path = list(self._files)[sum(data[:1]) % len(self._files)]
        path.write_bytes(data[1:])
        try:
            with suppress(CtxError), closing((index := open_fallback(self._v1.layout, "")).db):
                for operation in ("context.orient", "manifest.compile", "search.query"):
                    asked = prepare("id", operation, {"query": "signature"}, self._caller)
                    compact_json(run_read(index, asked).json)
        finally:
            path.write_bytes(self._files[path])

    def hook_payloads(self, data):
        """Hooks never refuse, so what any adapter makes of a payload must be a request that is accepted."""
        if (payload := hook_process._parse(bytearray(data))) is None:
            return
        payload["transcript_path"] = str(self._stream.path(1))
        for adapter in (host.adapter for host in HOSTS.values()):
            for event in EVENTS:
                json.dumps(adapter.reply(event, payload, "text"))
                heard = adapter.read(event, payload)
                if heard and event in OPERATIONS:
                    origin = self._origin | {"session": heard.session}
                    sent = wire.encode_request(wire.request(OPERATIONS[event], heard.fields, origin))
                    envelope_of(parse_json(sent.decode())).request(self._caller)

    def _run(self, request):
        self._index.db.execute("SAVEPOINT fuzz")
        try:
            answer = run_read(self._index, request)
            compact_json(answer.json)
            for number, event in enumerate(answer.traces, 1000):
                self._index.apply(event, number, request.caller.now)
        finally:
            self._index.db.execute("ROLLBACK TO fuzz")
            self._index.db.execute("RELEASE fuzz")

    def _fill_store(self):
        sent = []

        def call(operation, **arguments):
            message = wire.request(operation, arguments, self._origin | {"session": "s"}, f"r{len(sent)}")
            # With every default written out, each field is there to be changed.
            sent.extend([message, message | {"args": to_json(envelope_of(message).request().arguments)}])
            return self.project.call(operation, **arguments)

        call("context.checkpoint", title="Pay", progressSummary="a", relatedFiles=["pay.py"], lastError="e")
        task = call("context.checkpoint", pendingTasks=["check the signature"], absorbNotes=True)["context"]
        note = call("note.add", message="the signature", kind="problem", contextId=task["id"])
        call("note.resolve", id=note["noteId"])
        known = call("memory.learn", statement="Verify the signature", evidence=["pay.py:3"], paths=["src"])
        call("memory.govern", kind="knowledge", id=known["knowledgeId"], transition="verify", reason="r")
        call("memory.use", kind="knowledge", id=known["knowledgeId"], eventId="e")
        failed = call("memory.deadend", attempt="Parse the signature", reason="order", branchMode="exact")
        call("memory.govern", kind="deadend", id=failed["deadendId"], transition="verify")
        call("note.add", message="still open")
        call("note.list", limit=5, maxChars=10)
        call("memory.discover", query="signature", limit=3, maxChars=50, scope="project")
        call("manifest.compile", query="signature", maxChars=900, activityLimit=3)
        call("context.orient", query="signature", maxChars=900)
        call("context.resume", maxChars=900)
        call("search.query", query="signature")
        call("activity.list", limit=3)
        call("hook.prompt", prompt="why does the signature fail?")
        call("hook.tool", toolName="Bash", toolOutput="bad signature", failed=True)
        call("context.show", context=task["id"])
        call("review.list")
        call("turn.import", turns=[{"session": "s", "at": task["createdAt"], "role": "user", "text": "why?"}])
        return sent
