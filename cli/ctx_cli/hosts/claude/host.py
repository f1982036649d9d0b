"""Claude Code keeps its hooks in `settings.json`, and its MCP servers in a file outside that folder."""

import re
from pathlib import Path

from ctx_cli.hosts.claude.hook import ADAPTER
from ctx_cli.hosts.core.config.json_text import JSON
from ctx_cli.hosts.core.host import SERVER_NAME, Host
from ctx_cli.hosts.core.installation import ConfigFile, Installation, Site
from ctx_cli.hosts.core.machine import Machine


class ClaudeHost(Host):
    name = "claude"
    title = "Claude Code"
    adapter = ADAPTER
    folder = ".claude"
    rank = 1
    programs = ("claude",)
    hooks_off = (("disableAllHooks",), True)
    project_approvals = (f"When Claude Code asks, trust this folder and allow the server {SERVER_NAME}.",)

    home_variable = "CLAUDE_CONFIG_DIR"
    session_variables = ("CLAUDE_CODE_SESSION_ID",)
    sandbox_variables = ("SANDBOX_RUNTIME",)
    session_headers = ("x-claude-code-session-id",)

    instruction_files = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
    user_instruction_file = "CLAUDE.md"
    loads_instructions_above_project = True
    follows_imports = True
    rule_files = ("**/.claude/rules/**/*.md",)
    loaded_notes = ("MEMORY.md",)

    def files(self, site: Site, folder: Path) -> Installation:
        user_file = (site.machine.path_from(self.home_variable) or site.machine.home) / ".claude.json"
        hooks = ConfigFile(folder / "settings.json", JSON, self.hooks(site))
        mcp = ConfigFile(user_file if site.user else site.project / ".mcp.json", JSON, (self.server(site),))
        return Installation(folder, hooks.path, mcp.path, (hooks, mcp))

    def transcript_folders(self, machine: Machine) -> list[Path]:
        """Some versions used the XDG folder."""
        config = machine.path_from("XDG_CONFIG_HOME") or machine.home / ".config"
        return [*super().transcript_folders(machine), config / "claude"]

    def notes_folder(self, machine: Machine, project: Path) -> Path:
        name = re.sub("[^A-Za-z0-9]", "-", str(project))
        return self.user_folder(machine) / "projects" / name / "memory"


HOST = ClaudeHost()
