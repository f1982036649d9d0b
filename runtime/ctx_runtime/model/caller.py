"""Who makes a request, from which worktree and at what time. Handlers take all of these from here."""

from typing import Literal

from attrs import frozen

from ctx_runtime.text.typed_times import Now

# What a request does when it needs a file parsed. A hook goes without, because a model waits for its answer.
# In the service's writer a request is deferred, because every other write would wait behind it. It is then
# run `ahead` in a reader's thread, for its parsing alone, and again in the writer.
Parsing = Literal["wait", "skip", "defer", "ahead"]


@frozen(kw_only=True)
class Caller:
    # The folder of the caller's checkout that corresponds to the project root.
    worktree: str
    cwd: str
    branch: str | None
    commit: str | None
    # cli (a person's), shell (the CLI, run by an agent), hook, mcp, api or inbox
    channel: str
    host: str | None = None
    session: str | None = None
    now: str
    utc_offset_minutes: int = 0
    parsing: Parsing = "wait"

    @property
    def local_now(self) -> Now:
        return Now(self.now, self.utc_offset_minutes)
