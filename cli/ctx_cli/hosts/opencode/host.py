"""OpenCode has no shell hooks. It gets a plugin, the command `/ctx`, and the server in `opencode.json`."""

from pathlib import Path

from ctx_cli.hosts.core.config.json_text import JSONC
from ctx_cli.hosts.core.entries import ServerEntry
from ctx_cli.hosts.core.host import SERVER_NAME, Host
from ctx_cli.hosts.core.installation import BRIDGE, ConfigFile, Installation, Site, plugin_file
from ctx_cli.hosts.core.launch import server_command
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.core.marker import with_marker
from ctx_cli.hosts.opencode.hook import ADAPTER

_HERE = Path(__file__).parent


class OpenCodeHost(Host):
    name = "opencode"
    title = "OpenCode"
    adapter = ADAPTER
    folder = ".opencode"
    rank = 8
    programs = ("opencode",)
    shell_variables = ("OPENCODE",)
    instruction_files = ("AGENTS.md",)
    user_instruction_file = "AGENTS.md"
    # Where there is no AGENTS.md.
    rule_files = ("CLAUDE.md",)

    def user_folder(self, machine: Machine) -> Path:
        return (machine.path_from("XDG_CONFIG_HOME") or machine.home / ".config") / "opencode"

    def files(self, site: Site, folder: Path) -> Installation:
        plain = (folder if site.user else site.project) / "opencode.json"
        commented = plain.with_suffix(".jsonc")
        path = commented if commented.exists() and not plain.exists() else plain
        command = server_command(windows=site.machine.windows)
        server = ServerEntry(("mcp", SERVER_NAME), with_marker({"type": "local", "command": command}))
        # OpenCode writes this key into any configuration that lacks it.
        config = ConfigFile(path, JSONC, (server,), required={"$schema": "https://opencode.ai/config.json"})
        plugin = plugin_file(folder / "plugins" / "ctx.js", BRIDGE, _HERE / "plugin.js")
        slash_command = plugin_file(folder / "commands" / "ctx.md", _HERE / "command.md")
        return Installation(folder, plugin.path, path, (config,), (plugin, slash_command))


HOST = OpenCodeHost()
