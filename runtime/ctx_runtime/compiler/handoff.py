"""The handoff: where the work on this branch stands, as far as the last Snapshot does not say.

It is made of the branch's last conversation and of Git's state. Nobody has to save anything for it, and
nobody has verified it. Each fact is a line of its own, so that a small budget shortens all and drops none.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from ctx_runtime.base.clock import epoch_ms
from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.manifest import Source, SourceProvenance
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context, Snapshot
from ctx_runtime.model.conversation import HostProcess
from ctx_runtime.model.turn import digest_id
from ctx_runtime.sessions.branch_history import LastConversation, branch_history
from ctx_runtime.sessions.digest_text import describe_error, listed, named, quoted
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.notices import describe_age
from ctx_runtime.text.secrets import scrub
from ctx_runtime.text.strings import cut
from ctx_runtime.text.tool_names import is_shell_tool
from ctx_runtime.workspace.git import find_repository, operation_in_progress
from ctx_runtime.workspace.uncommitted import uncommitted_files

_REQUEST_CHARS, _ANSWER_CHARS, _OPENING_CHARS = 400, 320, 160
_FILES, _TASKS, _COMMITS = 8, 4, 3
# A conversation that is older than this is one line.
_LONG_AGO_MS = 14 * 86_400_000


def handoff_for(
    store: Reader, caller: Caller, process: HostProcess | None, *, with_own: bool, beside_pack: bool
) -> Iterator[Candidate]:
    """`with_own` lets the caller's own conversation be the last. The pack has most of that one already."""
    since = _last_saved(store, caller)
    # Git takes at least as long as the index, and in a process of its own.
    with ThreadPoolExecutor(1) as thread:
        git_state = thread.submit(lambda: list(_git_state(caller, since)))
        history = branch_history(store, caller, since, process, with_own=with_own)
    if last := history.last:
        is_packed = beside_pack and last.digest.session == caller.session
        for label, words in _failing(last) if is_packed else _conversation(last, caller):
            yield _line(label, words, last.digest.last_at, last.digest.id)
    if history.running:
        others = [
            f"{named(v.session, v.host)}, active {describe_age(v.at, caller.now)}" for v in history.running
        ]
        yield _line("Still running beside this one, so leave its work to it: ", "; ".join(others), caller.now)
    for label, words in git_state.result():
        yield _line(label, words, caller.now)


def _last_saved(store: Reader, caller: Caller) -> str:
    """When the newest task of this branch was last saved, even if it is over. Empty if there is none."""
    on_branch = (c for c in store.records(Context, newest_first=True) if c.branch == caller.branch)
    snapshots = (store.find(Snapshot, context.current_snapshot_id or "") for context in on_branch)
    return next((snapshot.created_at for snapshot in snapshots if snapshot), "")


def _conversation(last: LastConversation, caller: Caller) -> Iterator[tuple[str, str]]:
    digest = last.digest
    who = "this conversation" if digest.session == caller.session else named(digest.session, digest.host)
    about = [describe_age(digest.last_at, caller.now), who]
    about += [f"continued on {digest.branch}"] * (digest.branch not in (None, caller.branch))
    about += ["which may still be running"] * last.may_be_running
    label = f"[{digest.id}] ({', '.join(about)}) Last asked: "
    if epoch_ms(caller.now) - epoch_ms(digest.last_at) > _LONG_AGO_MS:
        yield label, cut(digest.last.request, _OPENING_CHARS)
        return
    yield label, cut(digest.last.request, _REQUEST_CHARS)
    if digest.subject != digest.last:
        yield "Asked before that: ", cut(digest.subject.request, _OPENING_CHARS)
    if digest.last.answer:
        yield "Ended: " if digest.is_complete else "Last said: ", cut(digest.last.answer, _ANSWER_CHARS)
    if not digest.is_complete:
        yield "Unfinished: ", _last_step(last)
    if digest.open_tasks:
        yield "Still to do: ", listed(digest.open_tasks, _TASKS, "; ")
    if digest.files:
        yield "Edited: ", listed(last.files, _FILES)
    if commits := [f"{commit.hash} {commit.subject}" for commit in reversed(digest.commits)]:
        yield "Commits: ", listed(commits, _COMMITS, "; ")
    yield from _failing(last)
    if before := last.unfinished_before:
        yield (
            f"[{digest_id(before.turn_id)}] Left unfinished before that: ",
            cut(before.request, _OPENING_CHARS),
        )


def _failing(last: LastConversation) -> Iterator[tuple[str, str]]:
    if failure := last.failure:
        yield "Not seen to pass: ", f"{quoted(failure.command)} failed{describe_error(failure)}"


def _last_step(last: LastConversation) -> str:
    step = last.last_step
    if step.role != "tool":
        return "nothing was done after the last message"
    if last.failure and last.failure.turn_id == step.turn_id:
        return "its last step was the command that failed"
    what = quoted(step.call) if is_shell_tool(step.tool) else " ".join((step.tool or "", *step.paths[:1]))
    return f"its last step was {what}"


def _git_state(caller: Caller, since: str) -> Iterator[tuple[str, str]]:
    if (repository := find_repository(caller.worktree)) and (operation := operation_in_progress(repository)):
        yield "Git: ", f"a {operation} is in progress"
    files, unjudged = uncommitted_files(caller.worktree, epoch_ms(since) if since else 0)
    if names := [f"{file.path} ({file.state})" if file.state else file.path for file in files]:
        label = "Uncommitted, and changed since the last checkpoint: " if since else "Uncommitted: "
        yield label, scrub(listed(names, _FILES, unnamed=unjudged))


def _line(label: str, words: str, at: str, digest: str = "") -> Candidate:
    """A line that is from no digest has no record behind it, and so no id."""
    provenance = SourceProvenance(origin="v2-journal", occurred_at=at)
    return Candidate(
        section="handoff",
        source=Source(source_id=f"handoff:{digest}", kind="journal", entity_id=digest, provenance=provenance),
        content={"text": words},
        label=f"- {label}",
        words=words,
        fields=("text",),
        suffix=label,
        reason="handoff",
        vital=True,
    )
