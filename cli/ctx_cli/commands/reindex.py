from ctx_cli.declare import STORE, Arguments, Command
from ctx_cli.flags import switch
from ctx_ipc.client import StoreClient


def _run(client: StoreClient, arguments: Arguments) -> object:
    if "vectors" not in arguments:
        return client.call("project.reindex")
    from ctx_cli.embedding.handlers import await_vectors

    return await_vectors(client)


command = Command(
    "reindex",
    _run,
    help="Rebuild the search index from the journal.",
    example="ctx reindex --vectors",
    params=[switch("--vectors", "vectors", "Instead, wait until every record has been embedded.")],
    section=STORE,
)
