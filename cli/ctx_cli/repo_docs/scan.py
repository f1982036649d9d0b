"""Print one `RepositoryScan` as JSON. The service runs this as `python -m ctx_cli.repo_docs.scan ROOT`.

It is a process of its own because what each host loads is known only above the service's layer, and so that
reading and scrubbing take none of the time in which the service answers hooks.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from ctx_cli.hosts.core.machine import Machine
from ctx_cli.repo_docs.commits import RECENT_COMMITS, explained_reverts, recent_commits
from ctx_cli.repo_docs.files import DocFile, doc_files, notes_folders
from ctx_runtime.base.errors import CtxError
from ctx_runtime.base.system import lower_priority
from ctx_runtime.library.repository import RepositoryScan, ScannedDocument, with_plain_newlines
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.library import REPO_DOCS
from ctx_runtime.sessions.import_state import ImportState
from ctx_runtime.text.encoding import read_saved
from ctx_runtime.text.secrets import scrub
from ctx_runtime.workspace.layout import Layout
from ctx_runtime.workspace.path_rules import CONTEXTIGNORE, GITIGNORE


def scan(layout: Layout) -> RepositoryScan:
    machine = Machine.current()
    notes = ImportState(layout).notes_folders() or notes_folders(machine, layout.root)
    files, commits = doc_files(layout, machine, notes), recent_commits(layout.root)
    watched = {
        layout.root,
        *(os.path.join(layout.root, name) for name in (CONTEXTIGNORE, GITIGNORE)),
        *(str(path) for file in files for path in (file.path, file.path.parent)),
        *(folder for folders in notes.values() for folder in folders),
    }
    return RepositoryScan(
        documents=(*_documents(files), *(commit.document() for commit in commits[:RECENT_COMMITS])),
        older_commits=tuple(commit.name for commit in commits[RECENT_COMMITS : 2 * RECENT_COMMITS]),
        reverts=tuple(explained_reverts(commits)),
        watched=tuple(sorted(watched)),
    )


def _documents(files: list[DocFile]) -> Iterator[ScannedDocument]:
    for file in files:
        with suppress(OSError):
            text = with_plain_newlines(read_saved(str(file.path)))
            if "\0" not in text and (text := scrub(text)).strip():
                yield ScannedDocument(REPO_DOCS, file.name, text, file.loaded_by)


if __name__ == "__main__":
    lower_priority()
    try:
        json.dump(to_json(scan(Layout(sys.argv[1]))), sys.stdout)
    except (CtxError, OSError) as error:
        sys.exit(str(error))
