import asyncclick as click

from ctx_cli.declare import GOVERN, Group, Remote
from ctx_cli.flags import argument, prose, text

_EXAMPLE = "ctx feedback use knowledge ID --event-id e1"
_PROMPT = (
    text("--prompt", "prompt", "The prompt that it did not suit. Default: the last with which it was given."),
    text("--prompt-hash", "promptHash", "Or its hash, from `ctx usage injections`.", metavar="HASH"),
)


def _verdict(verdict: str, help: str, example_flags: str, *flags: click.Option) -> Remote:
    return Remote(
        verdict,
        "memory.feedback",
        fixed={"verdict": verdict},
        help=help,
        example=f"ctx feedback {verdict} ID{example_flags}",
        params=[argument("id", "ID"), *flags],
        view="memory.views.judged",
    )


command = Group(
    "feedback",
    Remote(
        "use",
        "memory.use",
        help="Say that a Memory helped, which lifts its rank.",
        example=_EXAMPLE,
        params=[
            argument("kind", "knowledge|deadend"),
            argument("id", "ID"),
            text(
                "--event-id", "eventId", "Any id of yours. One id counts once.", metavar="ID", required=True
            ),
        ],
        view="memory.views.used",
    ),
    _verdict("helped", "Say that a Memory helped. One conversation counts once.", ""),
    _verdict(
        "wrong",
        "Say that a Memory is wrong, which sends it to review.",
        ' --reason "It is 5433 now"',
        prose("--reason", "reason", "What is wrong."),
        *_PROMPT,
    ),
    _verdict(
        "irrelevant",
        "Say that a Memory had nothing to do with a prompt, which keeps it from prompts like that one.",
        ' --prompt "fix the login form"',
        *_PROMPT,
    ),
    help="Say that a Memory helped, was irrelevant, or is wrong.",
    example='ctx feedback helped ID\nctx feedback wrong ID --reason "It is 5433 now"',
    section=GOVERN,
)
