"""The status of a project's store, and the rebuilding of its index."""

import os

from attrs import field, frozen

from ctx_runtime.base.features import FEATURES
from ctx_runtime.base.settings import HISTORY, REPOSITORY_DOCS, SETTINGS
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context
from ctx_runtime.model.convert import OPTIONAL, Json
from ctx_runtime.operations.table import NoArguments, operation
from ctx_runtime.search.embedding import backlog
from ctx_runtime.sessions.import_state import ImportState
from ctx_runtime.store import quarantine
from ctx_runtime.store.config import Settings
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.journal.backup import backup_warning
from ctx_runtime.store.kept_rules import kept_rules_warning
from ctx_runtime.store.project import Mode
from ctx_runtime.store.store import Store
from ctx_runtime.store.v1 import file_format
from ctx_runtime.team.connection import DEFAULT_FOLDER, connection_or_none


@frozen
class FeatureStatus:
    name: str
    enabled: bool
    description: str
    enable_with: str


@frozen
class ConnectedTeam:
    name: str
    # Its records that nobody here has accepted yet.
    waiting_count: int


@frozen(kw_only=True)
class Status:
    initialized: bool = True
    project_root: str
    layout_version: str = file_format.LAYOUT_VERSION
    context_count: int
    contexts: tuple[Json, ...]
    mode: Mode
    migrated: bool
    verified_memories: int
    candidate_memories: int
    open_notes: int
    pending_embeddings: int
    # What the background import has yet to read.
    pending_imports: int
    features: tuple[FeatureStatus, ...]
    warnings: tuple[str, ...]
    team: ConnectedTeam | None = field(default=None, metadata=OPTIONAL)
    # The repository has a team's folder, in its default place.
    has_team_folder: bool = field(default=False, metadata=OPTIONAL)


@frozen
class Reindexed:
    reindexed: bool
    memories: int


def feature_statuses(settings: Settings) -> tuple[FeatureStatus, ...]:
    return tuple(
        FeatureStatus(f.name, settings[SETTINGS[f.setting]], f.offer.description, f"ctx {f.offer.command}")
        for f in FEATURES
        if f.offer and f.setting
    )


@operation("project.reindex", "maintenance")
def reindex(store: Store, caller: Caller, request: NoArguments) -> Reindexed:
    """Build the index anew from the journal. Vectors are kept."""
    store.rebuild()
    return Reindexed(True, store.index.count_memories())


@operation("project.status", "read")
def status(store: Reader, caller: Caller, request: NoArguments) -> Status:
    """Say what the store holds, and what is switched off."""
    layout, settings = store.project.layout, store.settings
    quarantined = (
        f"{kept.source}: {kept.reason}; kept as {kept.kept_at}" for kept in quarantine.reports(layout)
    )
    return Status(
        project_root=store.root,
        context_count=store.count("context"),
        contexts=tuple(map(file_format.context_entry, store.records(Context))),
        mode=store.project.mode,
        migrated=layout.migrated,
        verified_memories=store.count_memories("verified"),
        candidate_memories=store.count_memories("candidate"),
        open_notes=store.count("note", "open"),
        pending_embeddings=backlog.pending(store),
        pending_imports=pending_imports(store),
        features=feature_statuses(settings),
        has_team_folder=os.path.isdir(os.path.join(store.root, DEFAULT_FOLDER)),
        warnings=(
            *settings.problems,
            *store.project.faults,
            *quarantined,
            *filter(None, [backup_warning(layout), kept_rules_warning(layout)]),
        ),
        team=_team(store),
    )


def pending_imports(store: Reader) -> int:
    state, settings = ImportState(store.project.layout), store.settings
    conversations = state.pending() if settings[HISTORY] else 0
    return conversations + (state.pending_documents() if settings[REPOSITORY_DOCS] else 0)


def _team(store: Reader) -> ConnectedTeam | None:
    if (team := connection_or_none(store.project)) is None:
        return None
    from ctx_runtime.team.incoming import count_waiting

    return ConnectedTeam(team.name, count_waiting(store))
