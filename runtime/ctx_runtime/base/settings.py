"""Every setting, with its default. `store/config.py` says where values come from."""

import math
from typing import Any, Generic, TypeVar

from attrs import frozen

from ctx_runtime.base.errors import InvalidRequest, did_you_mean

T = TypeVar("T", bool, int, float, str)


@frozen
class Setting(Generic[T]):
    key: str
    default: T
    help: str
    choices: tuple[str, ...] = ()
    # Only the user can give consent. A project's own file, which arrives with a clone, can only refuse.
    needs_consent: bool = False
    # One value for all of the user's projects, which no project's file can touch.
    user_only: bool = False

    def checked(self, value: object) -> T:
        """The value in the setting's own type. Text, as typed on a command line, is parsed."""
        kind = type(self.default)
        if isinstance(value, str):
            value = value.strip() if kind is str else _parse(value.strip().lower())
        if kind is float and type(value) is int:
            value = float(value)
        if type(value) is not kind or (isinstance(value, int | float) and not 0 <= value < math.inf):
            raise InvalidRequest(f"{self.key} must be {_EXPECTED[kind]}, not {value!r}")
        if self.choices and (value := str(value).lower()) not in self.choices:
            raise InvalidRequest(f"{self.key} must be one of {', '.join(self.choices)}, not {value!r}")
        return value


_EXPECTED = {
    bool: "true or false",
    int: "a whole number, 0 or more",
    float: "a number, 0 or more",
    str: "text",
}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _parse(text: str) -> object:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _TRUTH.get(text, text)


CHECKPOINT_INTERVAL = Setting(
    "checkpoint.min_interval_seconds", 10.0, "The least time between two Snapshots of one Context."
)
IDLE_EXIT = Setting(
    "runtime.idle_exit_seconds", 900.0, "A service that a client woke exits after this long without use."
)
FILE_ACTIVITY = Setting("filesystem.enabled", False, "Record which files change.", needs_consent=True)
RECALL_MODE = Setting(
    "recall.mode",
    "intent",
    "What a prompt is given: nothing, only relevant Memory, or the task summary too.",
    choices=("manual", "intent", "always"),
)
GATE = Setting(
    "recall.gate",
    "normal",
    "How likely to help a Memory or passage must be before a prompt is given it unasked.",
    choices=("quiet", "normal", "eager"),
)
STARTUP_BUDGET = Setting(
    "recall.startup_budget",
    1200,
    "Characters given at the start of a conversation; two thirds more with a handoff.",
)
PROMPT_BUDGET = Setting("recall.prompt_budget", 1800, "Characters given with one prompt.")
MAX_INJECTED = Setting("recall.max_injected", 3, "Memories given with one prompt.")
PHASE_HINTS = Setting("recall.hints", True, "Add a one-line hint, such as to checkpoint, when one is due.")
TELL_USER = Setting("recall.tell_user", True, "Show the user one line on what the agent was given.")
OUTPUT_FORMAT = Setting(
    "output.format",
    "json",
    "What commands print on a terminal. Pipes and agents get JSON.",
    choices=("json", "text"),
    user_only=True,
)
STOP_REMINDER = Setting(
    "recall.stop_reminder", True, "Remind an agent once, as it stops, of much work that nothing has saved."
)
IDLE_TASK_DAYS = Setting(
    "recall.idle_task_days", 14.0, "A task not saved for this long is given as one line; 0 means never."
)
ACTIVITY_RETENTION = Setting("journal.activity_retention_days", 30.0, "How long activity is kept.")
CAPTURE = Setting("capture.enabled", False, "Record the turns of conversations.", needs_consent=True)
HISTORY = Setting(
    "history.enabled",
    False,
    "Import the conversations that hosts keep of this project, past and future, in the background.",
    needs_consent=True,
)
TURN_RETENTION = Setting("capture.retention_days", 90.0, "How long turns are kept; 0 keeps them for ever.")
COMPACT_AFTER = Setting(
    "capture.compact_after_turns", 60, "Summarise older turns beyond this many recent ones."
)
PACK_BUDGET = Setting("pack.max_chars", 2200, "The size of the Context Pack.")
PACK_EVERY_TURN = Setting("pack.every_turn", False, "Give the Context Pack with every prompt.")
SEMANTIC = Setting("semantic.enabled", False, "Rank by meaning too, with an embedding model.", user_only=True)
MODEL_IDLE = Setting(
    "semantic.idle_unload_seconds",
    900.0,
    "The embedding model is unloaded after this long without use.",
    user_only=True,
)
MIRROR = Setting("mirror.enabled", False, "Keep each Memory as a Markdown file.", needs_consent=True)
MIRROR_FOLDER = Setting("mirror.folder", ".context/memory", "Where those files are.", needs_consent=True)
TEAM = Setting("team.enabled", False, "Exchange records with the connected team.", needs_consent=True)
PROMPT_SOURCES = Setting(
    "kb.prompt_sources", "", "The sources on which prompts draw, with commas between.", needs_consent=True
)
REPOSITORY_DOCS = Setting(
    "kb.repository",
    False,
    "Keep the repository's docs, instruction files and recent commit messages as Documents.",
    needs_consent=True,
)
EXTRACTION_MODE = Setting(
    "extraction.mode",
    "session",
    "Extract when a session is over, or after each answer. A session keeps the mode that it began with.",
    choices=("session", "turn"),
    user_only=True,
)
EXTRACTION_IDLE = Setting(
    "extraction.idle_seconds", 600.0, "A session is over after this long with no turn.", user_only=True
)
AUTO_APPROVE = Setting(
    "extraction.auto_approve",
    False,
    "Verify what is extracted at once. Never a rule, or through an agent's CLI.",
    user_only=True,
)
DAILY_CALLS = Setting(
    "extraction.daily_calls",
    100,
    "Calls to the language model in a day, for all projects. Unless set, an agent's CLI gets 20.",
    user_only=True,
)
WINDOW_CHARS = Setting("extraction.window_chars", 12000, "Characters of turns in one call.", user_only=True)
MODEL_SUMMARIES = Setting(
    "extraction.summaries", False, "Have the language model write compaction summaries.", user_only=True
)

SETTINGS: dict[str, Setting[Any]] = {
    setting.key: setting for setting in list(globals().values()) if isinstance(setting, Setting)
}


def setting_named(key: str) -> Setting[Any]:
    if key not in SETTINGS:
        guess = did_you_mean(key, list(SETTINGS), cutoff=0.8).lower()
        raise InvalidRequest(f"there is no setting {key!r};{guess} `ctx config show` lists them")
    return SETTINGS[key]
