from ctx_cli.declare import MEMORY, Command, Group, Remote
from ctx_cli.flags import argument, items, number, prose, switch, text, words

_IMPORT = (
    'echo "Refunds take five days." | ctx kb import --source handbook --create-source --stdin --name faq.md'
)
_SOURCE = text("--source", "source", "Only in this source.", metavar="NAME")


command = Group(
    "kb",
    Group(
        "sources",
        Remote(
            "create",
            "kb.create",
            help="Make a source, or change its description.",
            example='ctx kb sources create handbook --description "How we work"',
            params=[argument("name", "NAME"), prose("--description", "description", "What it holds.")],
        ),
        default=Remote(
            "sources",
            "kb.sources",
            help="List the sources.",
            example="ctx kb sources",
            view="library.views.sources",
        ),
        help="List the sources, or make one.",
        example="ctx kb sources",
    ),
    Command(
        "import",
        "library.documents.import_documents",
        help="Import Markdown or text. A second import replaces only what changed.",
        example=_IMPORT,
        params=[
            text("--source", "source", "The source that it joins.", metavar="NAME", required=True),
            switch("--create-source", "createSource", "Make the source if there is none."),
            text("--file", "file", "One document.", metavar="FILE"),
            text("--dir", "dir", "Every Markdown, reStructuredText and text file in it.", metavar="FOLDER"),
            switch("--stdin", "stdin", "Read one document from stdin."),
            text("--name", "name", "What to call the document. Default: its path.", metavar="NAME"),
            switch("--prune", "prune", "Remove the documents that are no longer in the folder."),
        ],
        view="library.views.imported",
    ),
    Group(
        "documents",
        Remote(
            "show",
            "kb.show",
            help="Show a document, by its name or id.",
            example=f"{_IMPORT}\nctx kb documents show faq.md",
            params=[argument("document", "DOCUMENT"), _SOURCE],
            view="library.views.document",
        ),
        default=Remote(
            "documents",
            "kb.documents",
            help="List the documents.",
            example="ctx kb documents",
            params=[_SOURCE],
            view="library.views.documents",
        ),
        help="List the documents, or show one.",
        example="ctx kb documents",
    ),
    Remote(
        "query",
        "kb.query",
        help="Search the documents. Each hit cites its document, heading and lines.",
        example='ctx kb query "how long do refunds take"',
        params=[
            words("query", "QUERY..."),
            items("--source", "sources", "Only these sources. Default: all."),
            number("--limit", "limit", "At most this many. Default: 5."),
        ],
        view="library.views.hits",
    ),
    Remote(
        "remove",
        "kb.remove",
        help="Remove a document or, with only --source, a whole source.",
        example=f"{_IMPORT}\nctx kb remove faq.md",
        params=[argument("document", "DOCUMENT", required=False), _SOURCE],
    ),
    Command(
        "enable",
        "library.prompt_sources.enable",
        help="Let prompts draw on the named sources, and on no others.",
        example=f"{_IMPORT}\nctx kb enable --source handbook",
        params=[items("--source", "sources", "The sources.")],
        view="library.views.sources",
    ),
    Command(
        "disable",
        "library.prompt_sources.disable",
        help="Keep every knowledge base out of prompts.",
        example="ctx kb disable",
        view="library.views.sources",
    ),
    help="Import reference text as a knowledge base, and search it.",
    example='ctx kb query "how long do refunds take"',
    section=MEMORY,
)
