"""Who makes a request, from which worktree and at what time. Handlers take all of these from here."""

from attrs import frozen


@frozen(kw_only=True)
class Caller:
    # The folder of the caller's checkout that corresponds to the project root.
    worktree: str
    cwd: str
    branch: str | None
    commit: str | None
    # cli, hook, mcp, api or inbox
    channel: str
    host: str | None = None
    session: str | None = None
    now: str
    # A model's next request waits for the answer, so nothing may be parsed for it.
    is_hook: bool = False
