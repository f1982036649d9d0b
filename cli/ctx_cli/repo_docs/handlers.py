"""Count what a repository offers as Documents, and switch their import on."""

from typing import NamedTuple

from ctx_cli.consent import choose
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.repo_docs.commits import RECENT_COMMITS, recent_commits
from ctx_cli.repo_docs.files import doc_files, notes_folders
from ctx_ipc.client import StoreClient
from ctx_runtime.base.settings import PROMPT_SOURCES, REPOSITORY_DOCS
from ctx_runtime.library.repository import SOURCE_NAMES
from ctx_runtime.sessions.import_state import ImportState
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.workspace.layout import Layout


class RepositoryCounts(NamedTuple):
    commits: int
    docs: int


def count_documents(layout: Layout) -> RepositoryCounts:
    machine = Machine.current()
    docs = doc_files(layout, machine, notes_folders(machine, layout.root))
    return RepositoryCounts(len(recent_commits(layout.root)[:RECENT_COMMITS]), len(docs))


def enable_repo_docs(client: StoreClient, found: int) -> None:
    """Record the consent, and let prompts draw on the two sources besides those that they draw on already."""
    choose(client, REPOSITORY_DOCS, True)
    state = ImportState(client.layout)
    # The service may be started by a process that lacks the variables which move the hosts' folders.
    state.set_notes_folders(notes_folders(Machine.current(), client.layout.root))
    state.set_pending_documents(found)
    earlier = SettingsFiles(client.layout).load()[PROMPT_SOURCES].split(",")
    names = dict.fromkeys(filter(None, (*map(str.strip, earlier), *SOURCE_NAMES.values())))
    choose(client, PROMPT_SOURCES, ",".join(names))
