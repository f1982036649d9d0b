from ctx_cli.declare import SWITCH_ON, Command, Group
from ctx_cli.flags import argument, text

command = Group(
    "llm",
    Command(
        "set",
        "extraction.handlers.set_llm",
        help="Turn extraction on, with an OpenAI-compatible chat API or your own agent.\n\n"
        "Turns captured from now on, in any of your projects, are sent to it. In place of URL, name an agent "
        "whose CLI is installed: that needs no key and no MODEL, and spends the agent's quota.",
        example="ctx llm set http://localhost:8080/v1 local\n"
        "ctx llm set claude haiku\n"
        "ctx llm set https://llm.example/v1 small --credential-ref env:LLM_KEY",
        params=[
            argument("url", "URL"),
            argument("model", "MODEL", required=False),
            text(
                "--credential-ref --key",
                "reference",
                "Where the key is: env:NAME or keyring:NAME. A local server needs none.",
                metavar="REFERENCE",
            ),
        ],
        view="extraction.views.llm",
    ),
    Command(
        "status",
        "extraction.handlers.status",
        help="Say which model extracts, how many calls it had today, and what holds it up.",
        example="ctx llm status --format text",
        view="extraction.views.llm",
    ),
    Command(
        "remove",
        "extraction.handlers.remove",
        help="Turn extraction off. What was extracted stays.",
        example="ctx llm remove",
        view="extraction.views.llm",
    ),
    help="Learn from captured sessions, with a language model.",
    example="ctx llm set http://localhost:8080/v1 local",
    section=SWITCH_ON,
)
