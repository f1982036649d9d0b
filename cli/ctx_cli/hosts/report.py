"""A survey and a plan as the JSON of `ctx integrate` and `ctx setup`."""

from collections.abc import Sequence
from pathlib import Path

from ctx_cli.hosts.core.changes import FileEdit
from ctx_cli.hosts.core.marker import PartState
from ctx_cli.hosts.survey import Survey
from ctx_runtime.model.convert import Json
from ctx_runtime.workspace.layout import Layout


def survey_json(found: Survey, project: Layout) -> Json:
    settings, mcp = found.installation.settings_path, found.installation.mcp_path
    return {
        "host": found.host.name,
        "scope": scope_of(found),
        "projectRoot": project.root,
        "initialized": project.initialized,
        "settingsPath": str(settings),
        "mcpPath": mcp and str(mcp),
        "settingsExists": settings.exists(),
        "mcpExists": mcp is not None and mcp.exists(),
        "sessionStartInstalled": found.fires("session-start"),
        "userPromptInstalled": found.fires("user-prompt"),
        "mcpInstalled": found.has("mcp"),
        "skillInstalled": found.has("skill"),
        "mcpConflict": any(part.role == "mcp" for part in found.having(PartState.CONFLICT)),
        "installationNeeded": found.needs_installing,
        "parts": [
            {"role": part.role, "name": part.name, "path": str(part.path), "state": part.state.value}
            for part in found.parts
        ],
        "approvals": list(found.approvals),
        "guardLimits": list(found.host.guard_limits),
    }


def outcome_json(changes: Sequence[FileEdit], *, applied: bool, backup: Path | None) -> Json:
    return {
        "applied": applied,
        "targetFiles": [str(change.path) for change in changes],
        "changes": [{"path": str(c.path), "kind": c.kind, "diff": c.diff()} for c in changes],
        "backup": backup and str(backup),
    }


def scope_of(found: Survey) -> str:
    return "user" if found.site.user else "project"
