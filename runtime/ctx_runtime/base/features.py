"""The table of optional features: one entry connects a feature to the service and to the command line.

The service starts each entry's actors, `ctx setup` makes its offer, `ctx status` shows its lines and
`ctx doctor` runs its checks. To add a feature, declare its setting in `settings.py`, write its code in one
folder of `ctx_actors` and one of `ctx_cli`, and add an entry here.

An entry names that code by dotted path and imports none of it: the runtime lies below both packages, and
each process is to load only the part that it runs. It names its setting by key for the same reason, since
`settings.py` loads attrs, which `ctx status` cannot afford.
"""

from typing import NamedTuple


class FeatureOffer(NamedTuple):
    """How `ctx setup` and `ctx status` present a feature that is off. The feature must have a setting."""

    description: str
    # The words after `ctx` that switch it on.
    command: str
    # It downloads, spends or sends something, so setup asks about it apart from what is local.
    has_own_question: bool = False


class StatusLine(NamedTuple):
    """A line of `ctx status --format text`, shown if the result has a value under `key`."""

    key: str
    # A function below `ctx_cli`, from the whole result to the line, or to None.
    view: str
    # Whether it goes among the suggested next steps, and not into the summary.
    is_next_step: bool = False


class DoctorCheck(NamedTuple):
    name: str
    # A function below `ctx_cli`, from a StoreClient to Findings.
    function: str
    # The check that it follows in the report. By default it comes last.
    after: str | None = None
    # If given, the check runs only under the flag `--<name>`, which has this help.
    flag_help: str | None = None
    # The key of the service's status that this check reports, and the general check therefore skips.
    problem_key: str | None = None


class Feature(NamedTuple):
    name: str
    # The key of the boolean setting that switches it on, if a setting does.
    setting: str | None = None
    offer: FeatureOffer | None = None
    # Subclasses of `FeatureActor`, below `ctx_actors`. They start in the order of the table.
    actors: tuple[str, ...] = ()
    status_lines: tuple[StatusLine, ...] = ()
    check: DoctorCheck | None = None


FEATURES = (
    Feature(
        "File activity",
        "filesystem.enabled",
        FeatureOffer("tells the agent which files changed; paths only, never content", "filesystem enable"),
        actors=("file_activity.observer.FileObserver",),
        status_lines=(StatusLine("watcher", "file_activity.views.watcher_line"),),
        check=DoctorCheck("watch limits", "file_activity.doctor.examine_watches", after="service"),
    ),
    Feature(
        "Capture",
        "capture.enabled",
        FeatureOffer(
            "keeps conversations, scrubbed of secrets, for search and the Context Pack", "capture enable"
        ),
    ),
    Feature(
        "History",
        "history.enabled",
        actors=("history.importer.HistoryImporter",),
        status_lines=(StatusLine("pendingImports", "history.views.pending_line"),),
        check=DoctorCheck("history", "history.doctor.examine_history"),
    ),
    Feature("Repository docs", "kb.repository", actors=("repo_docs.keeper.RepoDocsKeeper",)),
    Feature(
        "Semantic recall",
        "semantic.enabled",
        FeatureOffer(
            "finds Memory by meaning too; downloads a model of 220 MB, once for all projects",
            "model install",
            has_own_question=True,
        ),
        actors=("embedding.embedder.Embedder", "embedding.model_host.ModelHost"),
    ),
    Feature(
        "Extraction",
        actors=("extraction.extractor.Extractor",),
        check=DoctorCheck(
            "llm",
            "extraction.doctor.examine_llm",
            flag_help="Try the language model too, with a sample and none of your text.",
        ),
    ),
    Feature("Mirror", "mirror.enabled", actors=("mirror.keeper.MirrorKeeper",)),
    Feature(
        "Team",
        "team.enabled",
        actors=("team.syncer.TeamSyncer",),
        status_lines=(
            StatusLine("team", "team.views.status_line"),
            StatusLine("hasTeamFolder", "team.views.join_step", is_next_step=True),
        ),
        check=DoctorCheck("team", "team.doctor.examine_teams", problem_key="teamProblem"),
    ),
)
