from ctx_cli.declare import SWITCH_ON, Command, Group
from ctx_cli.flags import argument, text

command = Group(
    "model",
    Command(
        "install",
        "embedding.handlers.install",
        help="Install an embedding model, and turn semantic recall on for all your projects.",
        example="ctx model install\nctx model install nomic-embed-text --endpoint http://localhost:11434/v1",
        params=[
            argument("source", "NAME|FOLDER", required=False),
            text(
                "--endpoint",
                "endpoint",
                "Use this OpenAI-compatible API instead. Your Memory and prompts are sent to it.",
                metavar="URL",
            ),
            text(
                "--credential-ref --key",
                "key",
                "Where the endpoint's key is: env:NAME or keyring:NAME.",
                metavar="REFERENCE",
            ),
        ],
        view="embedding.views.model",
    ),
    Command(
        "status",
        "embedding.handlers.status",
        help="Show which model is installed, whether it is loaded, and what is left to embed.",
        example="ctx model status --format text",
        view="embedding.views.model",
    ),
    Command(
        "remove",
        "embedding.handlers.remove",
        help="Delete the model and its vectors. Search then uses keywords only.",
        example="ctx model remove",
        view="embedding.views.model",
    ),
    help="Recall by meaning, with an embedding model.",
    example="ctx model install",
    section=SWITCH_ON,
)
