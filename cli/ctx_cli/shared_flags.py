"""Flags that several commands have."""

from ctx_cli.flags import choice, items, labels, number, prose, repeated, switch, text

CONTEXT_ID = text("--context", "contextId", "The Context's id. Default: the current one.", metavar="ID")
SOURCE = (
    text("--context", "contextId", "The Context that it comes from.", metavar="ID"),
    text("--snapshot", "snapshotId", "The Snapshot that it comes from; needs --context.", metavar="ID"),
)
SCOPE = text("--scope", "scope", "Only Memory with this scope.", metavar="NAME")
MAX_CHARS = number("--max-chars", "maxChars", "The budget, in characters. Default: 4000.")
REASON = prose("--reason", "reason", "Why.", required=True)
ALL_STATUSES = switch("--all", "all", "Every status, not just verified.")

ORIENT = (
    CONTEXT_ID,
    SCOPE,
    number("--knowledge-limit", "knowledgeLimit", "At most this much Knowledge. Default: 10."),
    number("--deadend-limit", "deadendLimit", "At most this many Deadends. Default: 10."),
    number("--note-limit", "noteLimit", "At most this many open Notes. Default: 20."),
)
COMPILE = (
    *ORIENT,
    choice(
        "--scenario",
        "scenario",
        "Shifts what comes first. Default: guessed from the query.",
        ("resume", "implementation", "debugging", "verification", "handoff", "exploration", "unknown"),
    ),
    items("--paths", "paths", "The files being worked on. Memory that is tied to other paths is left out."),
    number("--activity-limit", "activityLimit", "At most this many file events; 0 for none. Default: 20."),
)
EVIDENCE = items("--evidence", "evidence", "What shows it: a path, path:10-30, path::symbol, or any text.")
FINDABLE = (
    labels("--tags --tag", "tags", "Labels, by which it is also found."),
    repeated("--cue", "cues", "Another phrasing under which it should be found. May be repeated."),
    repeated(
        "--trigger",
        "triggers",
        "It must appear on keyword:TEXT, error:TEXT, tool:NAME or file:GLOB. May be repeated.",
        metavar="KIND:TEXT",
    ),
)
GUARDS = (
    repeated(
        "--deny",
        "deny",
        "A rule refuses command:WORDS, edit:GLOB, file:GLOB or tool:NAME before it runs. May be repeated.",
        metavar="KIND:PATTERN",
    ),
    repeated("--ask", "ask", "The same, but the user is asked.", metavar="KIND:PATTERN"),
)
EXPIRES = text("--expires", "expires", "When it expires: 12h, 30d, 6mo, a date, or never.", metavar="WHEN")
SENSITIVITY = choice(
    "--sensitivity",
    "sensitivity",
    "private goes to no team or remote model; secret to no agent either.",
    ("normal", "private", "secret"),
)
SCOPE_ID = text("--scope-id", "scopeId", "The id of the turn, session or agent.", metavar="ID")
SCOPED = (
    text(
        "--scope",
        "scope",
        "turn, session, agent, project (default), user, global, or a label.",
        metavar="NAME",
    ),
    SCOPE_ID,
)
MEMORY_FILTERS = (
    text("--type", "type", "Only this type, such as rule, decision or deadend.", metavar="NAME"),
    SCOPE,
    SCOPE_ID,
    labels("--tags --tag", "tags", "Only Memory with all of these tags."),
)
ABOUT_A_MEMORY = (
    *SOURCE,
    EVIDENCE,
    *FINDABLE,
    EXPIRES,
    labels("--supersedes", "supersedes", "The ids of the records that it replaces."),
    labels("--rests-on", "restsOn", "The ids of its premises. If one is retired, it is flagged for review."),
    choice(
        "--source",
        "source",
        "Where the text is from. Default: user. tool and web are trusted less.",
        ("user", "agent", "model", "tool", "web"),
    ),
    SENSITIVITY,
    choice(
        "--branch-mode", "branchMode", "exact ties it to this branch. Default: global.", ("global", "exact")
    ),
    items("--paths", "paths", "The files or folders to which it applies."),
)
NEW_MEMORY = (
    text("--scope", "scope", "A label for part of the project. Default: project.", metavar="NAME"),
    *ABOUT_A_MEMORY,
)
TITLE = text("--title", "title", "A short name for it.")
NOTE_LIST = (
    text("--context", "contextId", "Only this Context's.", metavar="ID"),
    switch("--open", "openOnly", "Only Notes that are neither resolved nor absorbed."),
    number("--limit", "limit", "At most this many. Default: 50."),
    number("--max-chars", "maxChars", "Cut each message to this. Default: 500."),
)
HOLDING = text("--query", "query", "Only those with each of these words in their text or id.")
