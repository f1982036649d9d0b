"""The text output of `ctx team`, and the lines in `ctx status`."""

from typing import Any

from ctx_cli.text_layout import age, blocks, counted, lines, section, table

_STAYING = {
    "candidate": "not verified",
    "retired": "retired",
    "private": "private",
    "secret": "with what looks like a secret",
    "scope": "of another scope",
    "unfit": "too large",
    "unreadable": "whose shared copy cannot be read",
    "withdrawn": "taken back by a teammate",
    "reader": "since you are a reader",
}
_DONE = ("received", "erased", "sent", "withdrawn", "forgotten")


def status(state: Any) -> str:
    team, unlisted = state["team"], state["outgoingCount"] - len(state["outgoing"])
    staying = ", ".join(f"{n:,} {_STAYING[reason]}" for reason, n in state["withheld"].items())
    heading = "Would leave" if team else "Would leave, if a team were connected"
    return blocks(
        _team(state)
        if team
        else "No team is connected. `ctx team connect git` shares through this repository.",
        section(heading, map(_record, state["outgoing"])),
        f"{counted(unlisted, 'more record')} would leave; raise --limit to see them."
        if unlisted and state["outgoing"]
        else None,
        None if state["outgoingCount"] else "Nothing is waiting to leave.",
        f"Staying here: {staying}." if staying else None,
        f"{counted(state['filesBehind'], 'record')} with no file, or an old one, in this checkout. "
        "`ctx team sync --restore` writes them."
        if state["filesBehind"]
        else None,
        _waiting(state),
        _problems(state),
    )


def synced(result: Any) -> str:
    if result.get("dryRun"):
        return status(result)
    done = ", ".join(f"{result[word]:,} {word}" for word in _DONE if result[word])
    folder = result["team"].get("path")
    wrote = folder and any(result[word] for word in _DONE[2:])
    return blocks(
        lines(
            f"Synced: {done}." if done else "Up to date with the team.",
            f"Commit and push {folder} to share it; ctx never does." if wrote else None,
            f"Warning: {result['warning']}." if "warning" in result else None,
        ),
        status(result) if "outgoing" in result else blocks(_waiting(result), _problems(result)),
    )


def trusted(result: Any) -> str:
    if not result["team"]["trusted"]:
        return "What arrives from now on waits for review. What is in force stays so."
    return blocks(f"The team is trusted, and {accepted(result).lower()}", _waiting(result))


def accepted(result: Any) -> str:
    return f"{counted(result['accepted'], 'record')} came into force."


def handed_over(result: Any) -> str:
    parts = f"{counted(result['snapshots'], 'Snapshot')} and {counted(result['notes'], 'Note')}"
    return lines(
        f"Shared, with {parts}. A teammate takes it up with: ctx context use {result['contextId']}",
        f"One who does not trust the team first runs: ctx team accept {result['contextId']}",
        f"Warning: {result['warning']}" if "warning" in result else None,
    )


def members(result: Any) -> str:
    return blocks(
        f"## Project {result['project']}\n{table([(m['role'], m['login']) for m in result['members']])}",
        "Next: `ctx team connect URL`, and `ctx team grant LOGIN --role writer` for each teammate."
        if result.get("projectCreated")
        else None,
    )


def _team(state: Any) -> str:
    team = state["team"]
    facts = (
        counted(state["shared"], "shared record"),
        "trusted" if team["trusted"] else "not trusted",
        f"synced {age(team['syncedAt'])}" if team["syncedAt"] else "not synced yet",
        None if team["enabled"] else "paused by team.enabled",
    )
    return f"## {team['name']}\n{', '.join(filter(None, facts))}"


def _waiting(state: Any) -> str | None:
    if not state["waitingCount"]:
        return None
    everything = "" if state["team"] and state["team"]["trusted"] else ", or all with `ctx team trust`"
    return lines(
        section("Waiting", map(_record, state.get("waiting", [])[:20])),
        f"{counted(state['waitingCount'], 'record')} from the team, not in force. "
        f"Accept them one by one in `ctx review` or with `ctx team accept ID`{everything}.",
    )


def _problems(state: Any) -> str:
    return section("Problems", state["problems"])


def _record(listed: Any) -> str:
    if "text" not in listed:
        return f"[{listed['id']}] {'its tombstone' if listed['action'] == 'forget' else 'its withdrawal'}"
    labels = "; ".join(filter(None, (listed["kind"], listed.get("author") and f"from {listed['author']}")))
    return f"[{listed['id']}] ({labels}) {' '.join(listed['text'].split())}"


def status_line(result: Any) -> str:
    name, waiting = result["team"]["name"], result["team"]["waitingCount"]
    if not waiting:
        return f"Sharing with {name}; none of its records wait."
    return f"Sharing with {name}; {waiting:,} of its records wait{'s' * (waiting == 1)}: ctx team status"


def join_step(result: Any) -> str | None:
    return None if "team" in result else "Join this repository's team: ctx team connect git"
