from ctx_cli.declare import MEMORY, Remote
from ctx_cli.flags import choice, prose, words
from ctx_cli.shared_flags import ABOUT_A_MEMORY, GUARDS, SCOPED, TITLE

command = Remote(
    "remember",
    "memory.remember",
    help="Keep a fact, lesson, skill, rule or reminder, verified at once.",
    example='ctx remember "Staging resets every night" --cue "my test data vanished"\n'
    'ctx remember "Never edit a migration that has run" --type rule\n'
    'ctx remember "Never rewrite shared history" --type rule --deny "command:git push --force"\n'
    'ctx remember "Update the changelog" --type intent --trigger keyword:release',
    section=MEMORY,
    stdin_fills="text",
    params=[
        words("text"),
        choice(
            "--type",
            "type",
            "Default: fact. A rule is in every session start; an intent is a reminder.",
            ("fact", "lesson", "skill", "rule", "intent", "deadend"),
        ),
        prose("--reason", "reason", "Why it holds, or why a deadend failed."),
        TITLE,
        *GUARDS,
        *SCOPED,
        *ABOUT_A_MEMORY,
    ],
    view="memory.views.record",
)
