"""Whatever is done to Memory, and in whatever order, only what is living and in scope is injected."""

import re
import tempfile
from contextlib import ExitStack, suppress
from itertools import count

from attrs import define
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    multiple,
    rule,
    run_state_machine_as_test,
)

from ctx_runtime.api.requests import prepare
from ctx_runtime.base.clock import seconds_after
from ctx_runtime.base.errors import CtxError
from ctx_runtime.model.caller import Caller
from ctx_runtime.operations.execution import run_read, run_writes
from ctx_runtime.store.creation import initialize
from memory_calls import key
from projects import Project, opened

CLAIMS = ("invoices round half to even", "invoices never round", "invoices are signed", "invoices are late")
channels = st.sampled_from(["cli", "cli", "mcp"])


@define
class Believed:
    """What the test holds of a record, from the requests that succeeded and not from the store's statuses."""

    kind: str
    is_rule: bool
    session: str | None
    state: str = "candidate"
    ends: str | None = None
    secret: bool = False
    replaces: tuple = ()


class Lifecycle(RuleBasedStateMachine):
    memories = Bundle("memories")
    injections = 0

    def __init__(self, folder):
        super().__init__()
        self.project = Project(tempfile.mkdtemp(dir=folder))
        initialize(self.project.layout)
        self.stack = ExitStack()
        self.store = self.stack.enter_context(opened(self.project))
        self.now, self.numbers, self.believed = "2030-01-01T00:00:00.000Z", count(), {}

    def teardown(self):
        self.stack.close()

    def run(self, name, channel="cli", session=None, **arguments):
        root = str(self.project.root)
        caller = Caller(
            worktree=root, cwd=root, branch=None, commit=None, channel=channel, session=session, now=self.now
        )
        request = prepare(f"r{next(self.numbers)}", name, arguments, caller)
        if request.operation.kind == "read":
            return run_read(self.store.index, request).unwrap()
        answer = run_writes(self.store, [request])[0]
        assert type(answer.error) is not CtxError, answer.error
        return answer.unwrap()

    def verified(self, believed):
        believed.state = "verified"
        for old in believed.replaces:
            if self.believed[old].state in ("candidate", "verified"):
                self.believed[old].state = "retired"

    @rule(
        target=memories,
        text=st.sampled_from(CLAIMS),
        type=st.sampled_from(["fact", "rule", "intent", "deadend"]),
        channel=channels,
        source=st.sampled_from([None, None, "web", "model"]),
        session=st.sampled_from([None, None, "a"]),
        brief=st.booleans(),
        secret=st.sampled_from([False, False, False, True]),
        old=st.none() | memories,
    )
    def remember(self, text, type, channel, source, session, brief, secret, old):
        arguments = {"scope": "session", "scopeId": session} if session else {"scope": "project"}
        arguments |= {"expires": "1h"} if brief else {}
        arguments |= {"sensitivity": "secret"} if secret else {}
        arguments |= {"supersedes": [old]} if old else {}
        try:
            kept = self.run(
                "memory.remember",
                channel,
                text=text,
                type=type,
                source=source,
                triggers=["keyword:invoices", "tool:Bash"],
                **arguments,
            )
        except CtxError:
            return multiple()
        if kept["outcome"] == "declined":
            return multiple()
        kind = "deadend" if type == "deadend" else "knowledge"
        believed = self.believed.setdefault(key(kept), Believed(kind, type == "rule", session))
        asked = source != "model" and (type != "rule" or (channel, source) == ("cli", None))
        believed.secret |= secret or bool(old and self.believed[old].secret)
        if asked or believed.state == "candidate":
            believed.replaces += (old,) if old else ()
            believed.ends = seconds_after(self.now, 3600) if brief else None if asked else believed.ends
        if asked:
            self.verified(believed)
        return key(kept)

    @rule(
        memory=memories,
        channel=channels,
        transition=st.sampled_from(["verify", "reject", "retire", "archive", "restore", "finish"]),
    )
    def govern(self, memory, channel, transition):
        believed = self.believed[memory]
        with suppress(CtxError):
            self.run(
                "memory.govern", channel, kind=believed.kind, id=memory, transition=transition, reason="r"
            )
            if transition not in ("verify", "restore"):
                believed.state = {"archive": "archived", "reject": "rejected"}.get(transition, "retired")
            elif believed.state == "rejected":
                assert transition == "restore"
                believed.state = "candidate"
            elif believed.state != "verified":
                assert believed.state == ("candidate" if transition == "verify" else "archived")
                assert channel == "cli" or not believed.is_rule
                self.verified(believed)

    @rule(kept=memories, other=memories, channel=channels)
    def merge(self, kept, other, channel):
        with suppress(CtxError):
            self.run("memory.merge", channel, ids=[kept, other])
            assert self.believed[other].session in (None, self.believed[kept].session)
            self.believed[other].state = "retired"
            self.believed[kept].secret |= self.believed[other].secret
            self.believed[kept].replaces += tuple(set(self.believed[other].replaces) - {kept})

    @rule(memory=memories, channel=channels, text=st.sampled_from(CLAIMS), widen=st.booleans())
    def edit(self, memory, channel, text, widen):
        with suppress(CtxError):
            self.run("memory.edit", channel, id=memory, text=text, scope="project" if widen else None)

    @rule(memory=memories, verdict=st.sampled_from(["helped", "wrong"]))
    def judge(self, memory, verdict):
        with suppress(CtxError):
            self.run("memory.feedback", "mcp", id=memory, verdict=verdict)

    @rule()
    def time_passes(self):
        self.now = seconds_after(self.now, 2400)

    @invariant()
    def just_what_is_living_and_in_scope_is_injected(self):
        for session in ("a", "b"):
            due = {
                memory
                for memory, believed in self.believed.items()
                if believed.state == "verified"
                and not believed.secret
                and believed.session in (None, session)
                and (believed.ends is None or self.now < believed.ends)
            }

            def given(name, session=session, **arguments):
                return set(
                    re.findall(
                        r"\[((?:know|dead)-\S+)\]", self.run(name, "hook", session, **arguments)["text"]
                    )
                )

            assert given("hook.start") == {memory for memory in due if self.believed[memory].is_rule}
            assert given("hook.prompt", prompt=CLAIMS[0]) == given("hook.tool", toolName="Bash") == due
            assert given("manifest.compile", query="invoices") <= due
            Lifecycle.injections += len(due)


def test_no_sequence_of_operations_injects_a_candidate_or_a_retired_expired_or_foreign_record(tmp_path):
    run_state_machine_as_test(
        lambda: Lifecycle(tmp_path), settings=settings(max_examples=15, stateful_step_count=20)
    )
    assert Lifecycle.injections > 50
