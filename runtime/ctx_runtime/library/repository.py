"""Keep the two sources that are derived from the repository equal to a scan of it.

The scan is made outside the service, by `ctx_cli.repo_docs`, and arrives as one `RepositoryScan` with its
text already scrubbed. This module decides what to write. An unchanged file writes nothing, and a changed one
only its changed passages.

A person who imports forgotten text again means to. A scan does not, so here a tombstone is final: a forgotten
document or source is never added again, and neither is a forgotten passage that turns up under another name,
as it does when a file is renamed or a commit is rebased.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from attrs import frozen

from ctx_runtime.library import catalogue, ingest
from ctx_runtime.memory.save import save_memory
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.identity import sha256
from ctx_runtime.model.kinds import DEADEND, DOCUMENT
from ctx_runtime.model.library import REPO_COMMITS, REPO_DOCS, Document, DocumentSource, Passage
from ctx_runtime.model.memory import Applicability, Deadend
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.encoding import read_saved
from ctx_runtime.text.secrets import scrub

SOURCE_NAMES = {REPO_DOCS: "repo-docs", REPO_COMMITS: "repo-commits"}
# How the name of a document begins that is a host's own note on the project, and no file of the repository.
HOST_NOTES = "~"

# Commit messages are written in the words of everyday prompts (fix, test, lint), so they match by chance far
# more often than docs do, and they tell of code that may have changed since.
_LEAST_COMMIT_PROBABILITY = 0.5
_DESCRIPTIONS = {
    REPO_DOCS: "The repository's docs and instruction files. ctx keeps them current.",
    REPO_COMMITS: "Recent commit messages. ctx keeps them current.",
}


@frozen
class ScannedDocument:
    source_id: str
    name: str
    text: str
    loaded_by: tuple[str, ...] = ()

    @property
    def document_id(self) -> str:
        return catalogue.nth_id(DOCUMENT.prefix, 0, self.source_id, self.name)


@frozen
class Revert:
    attempt: str
    reason: str
    # The document that holds the reverting commit's message.
    commit: ScannedDocument


@frozen
class RepositoryScan:
    documents: tuple[ScannedDocument, ...] = ()
    # Names of commits that are too old to add, and stay if they are stored. Without this margin, commits
    # would leave and return whenever a longer or shorter branch is checked out.
    older_commits: tuple[str, ...] = ()
    reverts: tuple[Revert, ...] = ()
    # The files and folders in which a change calls for another scan.
    watched: tuple[str, ...] = ()


def outdated(store: Reader, scan: RepositoryScan) -> list[ScannedDocument]:
    """The scanned documents that the store lacks as they are."""

    def is_due(found: ScannedDocument) -> bool:
        held = store.find(Document, found.document_id)
        return held is None or (held.status, held.sha256, held.loaded_by) != (
            "active",
            sha256(found.text.encode()),
            found.loaded_by,
        )

    return [found for found in scan.documents if is_due(found) and not _is_forgotten(store, found)]


def gone(store: Reader, scan: RepositoryScan) -> list[str]:
    """The ids of the stored documents that the scan did not find."""
    kept = {(found.source_id, found.name) for found in scan.documents}
    kept |= {(REPO_COMMITS, name) for name in scan.older_commits}
    return [
        document.key
        for source_id in SOURCE_NAMES
        for document in store.records(Document, status="active", owner=source_id)
        if (source_id, document.name) not in kept
    ]


def additions(store: Reader, documents: Sequence[ScannedDocument], now: str) -> Iterator[Event]:
    """For `Store.write`, which applies each event before it asks for the next."""
    forgotten = store.forgotten_ids(DOCUMENT.prefix)
    for found in documents:
        if _is_forgotten(store, found):
            continue
        source = DocumentSource(
            source_id=found.source_id,
            name=SOURCE_NAMES[found.source_id],
            description=_DESCRIPTIONS[found.source_id],
            updated_at=now,
        )
        if revised := catalogue.next_revision(store, source):
            yield stored("added", revised)
        yield from ingest.import_text(
            store, source.key, found.name, found.text, now, loaded_by=found.loaded_by, forgotten=forgotten
        ).events


def removals(store: Reader, document_ids: Sequence[str], now: str) -> Iterator[Event]:
    """A source goes with its last document."""
    for document_id in document_ids:
        if (document := store.find(Document, document_id)) and document.status == "active":
            yield from ingest.remove_document(store, document, now)
    for source in catalogue.sources(store):
        is_derived = source.key in SOURCE_NAMES
        if is_derived and not any(store.records(Document, status="active", owner=source.key, limit=1)):
            yield stored("removed", source.revised(status="removed", updated_at=now))


def deadend_candidates(store: Reader, caller: Caller, reverts: Sequence[Revert]) -> Iterator[Event]:
    """Each revert is proposed once, whatever becomes of the candidate."""
    forgotten = store.forgotten_ids(DOCUMENT.prefix)
    for revert in reverts:
        deadend_id = catalogue.nth_id(DEADEND.prefix, 0, "revert", revert.attempt)
        if store.revision_of(deadend_id) or store.is_forgotten(deadend_id):
            continue
        if _is_forgotten(store, revert.commit) or ingest.repeats_forgotten(
            store, revert.commit.name, revert.commit.text, forgotten
        ):
            continue
        draft = Deadend(
            deadend_id=deadend_id,
            attempt=revert.attempt,
            reason=revert.reason,
            observed_evidence=(f"reverted in commit {revert.commit.name}",),
            source="import",
            applicability=Applicability(),
            created_at=caller.now,
            updated_at=caller.now,
        )
        if (saved := save_memory(store, caller, draft)).outcome == "created":
            yield from saved.events


def why_not_given(store: Reader, caller: Caller, passage_id: str, probability: float) -> str | None:
    """Why a derived passage is kept from an agent that did not ask for it, even if it passes the gate."""
    passage = store.find(Passage, passage_id)
    if not (passage and passage.is_derived and (document := store.find(Document, passage.document_id))):
        return None
    if caller.host in document.loaded_by:
        return "loaded_by_host"
    if document.source_id == REPO_COMMITS:
        # A subject says that something was done, and not why.
        if "\n\n" not in passage.text:
            return "title_only"
        return "weak_for_a_commit" if probability < _LEAST_COMMIT_PROBABILITY else None
    if passage.text.strip("#=-~^*_ \n") in passage.headings[-1:]:
        return "title_only"
    if document.name.startswith(HOST_NOTES):
        return None
    # The store follows the main worktree, with a delay. The caller may be on another branch.
    with suppress(OSError):
        current = with_plain_newlines(read_saved(os.path.join(caller.worktree, document.name)))
        if passage.text in current or passage.text in scrub(current):
            return None
    return "not_in_worktree"


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _is_forgotten(store: Reader, found: ScannedDocument) -> bool:
    return store.is_forgotten(found.document_id) or store.is_forgotten(found.source_id)
