from ctx_cli.declare import SWITCH_ON, Arguments, Command, Group
from ctx_cli.flags import argument, text
from ctx_ipc.client import StoreClient


def _install(client: StoreClient, arguments: Arguments) -> object:
    from ctx_cli.embedding.handlers import install

    return install(client, arguments.get("source"), arguments.get("endpoint"), arguments.get("key"))


def _status(client: StoreClient, _: Arguments) -> object:
    from ctx_cli.embedding.handlers import status

    return status(client)


def _remove(client: StoreClient, _: Arguments) -> object:
    from ctx_cli.embedding.handlers import remove

    return remove(client)


command = Group(
    "model",
    Command(
        "install",
        _install,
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
        _status,
        help="Show which model is installed, whether it is loaded, and what is left to embed.",
        example="ctx model status --format text",
        view="embedding.views.model",
    ),
    Command(
        "remove",
        _remove,
        help="Delete the model and its vectors. Search then uses keywords only.",
        example="ctx model remove",
        view="embedding.views.model",
    ),
    help="Recall by meaning, with an embedding model.",
    example="ctx model install",
    section=SWITCH_ON,
)
