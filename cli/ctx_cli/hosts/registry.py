"""The hosts: where each keeps its settings, what it calls our events, and what it still asks of the user."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from ctx_cli.hosts.core.config.json_text import JsonText
from ctx_cli.hosts.core.config.toml_text import TomlText
from ctx_cli.hosts.core.config.tree import KeyPath
from ctx_cli.hosts.core.config.yaml_text import YamlText
from ctx_cli.hosts.core.entries import Entry, Hook, Listed, Server, Setting
from ctx_cli.hosts.core.installation import Config, Layout, Site, plugin_file
from ctx_cli.hosts.core.launch import hook_command, server_command
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.core.marker import State, seal
from ctx_runtime.base.errors import InvalidRequest

SERVER_NAME = "fluffy-context"
_JSON, _JSONC, _JSON5 = JsonText("json"), JsonText("jsonc"), JsonText("json5")
_SECONDS = 10

_CODEX_EVENTS = {
    "SessionStart": "session-start",
    "UserPromptSubmit": "user-prompt",
    "PostToolUse": "tool-result",
    "Stop": "turn-end",
    "SessionEnd": "session-end",
}
_CLAUDE_EVENTS = {**_CODEX_EVENTS, "PostToolUseFailure": "tool-result"}
_GEMINI_EVENTS = {
    "SessionStart": "session-start",
    "BeforeAgent": "user-prompt",
    "AfterTool": "tool-result",
    "PreCompress": "pre-compact",
    "AfterAgent": "turn-end",
    "SessionEnd": "session-end",
}
_CURSOR_EVENTS = {
    "sessionStart": "session-start",
    "beforeSubmitPrompt": "user-prompt",
    "postToolUse": "tool-result",
    "postToolUseFailure": "tool-result",
    "preCompact": "pre-compact",
    "afterAgentResponse": "turn-end",
    "sessionEnd": "session-end",
}


@frozen
class Host:
    """`folder` is its settings folder in the home folder and, unless it is `user_only`, in a project."""

    name: str
    title: str
    programs: tuple[str, ...]
    folder: str
    build: Callable[[Site, Path], Layout]
    home_variable: str = ""
    user_only: bool = False
    approvals: tuple[str, ...] = ()
    project_approvals: tuple[str, ...] = ()

    def user_folder(self, machine: Machine) -> Path:
        if self.name == "opencode":
            return (machine.moved("XDG_CONFIG_HOME") or machine.home / ".config") / "opencode"
        default = machine.home / self.folder
        if self.name == "hermes" and machine.windows:
            default = (machine.moved("LOCALAPPDATA") or machine.home / "AppData" / "Local") / "hermes"
        return machine.moved(self.home_variable) or default

    def layout(self, site: Site) -> Layout:
        return self.build(site, self.user_folder(site.machine) if site.user else site.project / self.folder)

    def is_present(self, machine: Machine) -> bool:
        """A desktop app has no program on PATH, but it has its settings folder."""
        return any(map(machine.which, self.programs)) or self.user_folder(machine).is_dir()


def _grouped(site: Site, host: str, events: Mapping[str, str], timeout: int = _SECONDS) -> tuple[Hook, ...]:
    hooks = []
    for host_event, event in events.items():
        command = hook_command(host, event, windows=site.machine.windows)
        handler = {"type": "command", "command": command, "timeout": timeout}
        if (host, event) == ("codex", "session-end"):
            handler["timeout"] = 3  # The most that Codex allows without a warning.
        if host == "gemini":
            handler["name"] = f"ctx {event}"  # Shown in place of the command while it runs.
        # Gemini fires the automatic kind before every model request, whether it compresses or not.
        only = {"matcher": "manual"} if host_event == "PreCompress" else {}
        hooks.append(Hook(host_event, event, seal({**only, "hooks": [handler]})))
    return tuple(hooks)


def _server(site: Site, parent: KeyPath = ("mcpServers",), **more: Any) -> Server:
    command, *args = server_command(windows=site.machine.windows)
    return Server((*parent, SERVER_NAME), seal({"command": command, "args": args, **more}))


def _two_files(folder: Path, hooks: Config, mcp: Config) -> Layout:
    return Layout(hooks.path, mcp.path, folder / "skills" / "ctx", (hooks, mcp))


def _claude(site: Site, folder: Path) -> Layout:
    user_file = (site.machine.moved("CLAUDE_CONFIG_DIR") or site.machine.home) / ".claude.json"
    hooks = Config(folder / "settings.json", _JSON, _grouped(site, "claude-code", _CLAUDE_EVENTS))
    mcp = Config(user_file if site.user else site.project / ".mcp.json", _JSON, (_server(site),))
    return _two_files(folder, hooks, mcp)


def _codex(site: Site, folder: Path) -> Layout:
    hooks = Config(folder / "hooks.json", _JSON, _grouped(site, "codex", _CODEX_EVENTS))
    # Codex hands a server only the variables that are named, and these say where the user's store is.
    variables = ["CTX_HOME", "XDG_DATA_HOME"]
    # On a busy machine Codex starts a slow server a second time, within this limit.
    server = _server(site, ("mcp_servers",), env_vars=variables, startup_timeout_sec=60)
    return _two_files(folder, hooks, Config(folder / "config.toml", TomlText(), (server,)))


def _one_file(host: str, events: Mapping[str, str], timeout: int) -> Callable[[Site, Path], Layout]:
    def build(site: Site, folder: Path) -> Layout:
        entries: tuple[Entry, ...] = (*_grouped(site, host, events, timeout), _server(site))
        settings = Config(folder / "settings.json", _JSONC, entries)
        return Layout(settings.path, settings.path, folder / "skills" / "ctx", (settings,))

    return build


def _qoderwork(site: Site, folder: Path) -> Layout:
    hooks = Config(folder / "settings.json", _JSONC, _grouped(site, "qoderwork", _CLAUDE_EVENTS))
    return Layout(hooks.path, None, folder / "skills" / "ctx", (hooks,))


def _cursor(site: Site, folder: Path) -> Layout:
    entries = []
    for host_event, event in _CURSOR_EVENTS.items():
        command = hook_command("cursor", event, windows=site.machine.windows, own_shell=True)
        entries.append(Hook(host_event, event, seal({"command": command, "timeout": _SECONDS})))
    hooks = Config(folder / "hooks.json", _JSONC, tuple(entries), required={"version": 1})
    return _two_files(folder, hooks, Config(folder / "mcp.json", _JSONC, (_server(site),)))


def _opencode(site: Site, folder: Path) -> Layout:
    plain = (folder if site.user else site.project) / "opencode.json"
    commented = plain.with_suffix(".jsonc")
    path = commented if commented.exists() and not plain.exists() else plain
    command = server_command(windows=site.machine.windows)
    server = Server(("mcp", SERVER_NAME), seal({"type": "local", "command": command}))
    # OpenCode writes this key into any configuration that lacks it.
    config = Config(path, _JSONC, (server,), required={"$schema": "https://opencode.ai/config.json"})
    plugin = plugin_file(folder / "plugins" / "ctx.js", "bridge.js", "opencode.js")
    slash_command = plugin_file(folder / "commands" / "ctx.md", "opencode-command.md")
    return Layout(plugin.path, path, folder / "skills" / "ctx", (config,), (plugin, slash_command))


def _hermes(site: Site, folder: Path) -> Layout:
    entries = (
        Setting(("memory", "provider"), "ctx", defaults=(None, "")),
        Listed(("plugins", "enabled"), "ctx"),
        _server(site, ("mcp_servers",)),
    )
    config = Config(folder / "config.yaml", YamlText(), entries)
    code = plugin_file(folder / "plugins" / "ctx" / "__init__.py", "hermes.py")
    manifest = plugin_file(code.path.with_name("plugin.yaml"), "hermes.yaml")
    return Layout(code.path, config.path, folder / "skills" / "ctx", (config,), (code, manifest))


def _openclaw(site: Site, folder: Path) -> Layout:
    permission = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    entries = (
        Setting(("plugins", "slots", "memory"), "ctx", defaults=(None, "memory-core", "none")),
        Setting(("plugins", "entries", "ctx"), permission, otherwise=State.EDITED),
        Listed(("plugins", "allow"), "ctx", only_if_used=True),
        _server(site, ("mcp", "servers")),
    )
    config = Config(site.machine.moved("OPENCLAW_CONFIG_PATH") or folder / "openclaw.json", _JSON5, entries)
    code = plugin_file(folder / "extensions" / "ctx" / "index.js", "bridge.js", "openclaw.js")
    package = plugin_file(code.path.with_name("package.json"), "openclaw-package.json")
    manifest = plugin_file(code.path.with_name("openclaw.plugin.json"), "openclaw-plugin.json")
    return Layout(code.path, config.path, folder / "skills" / "ctx", (config,), (code, package, manifest))


_ALL = (
    Host(
        "claude", "Claude Code", ("claude",), ".claude", _claude, "CLAUDE_CONFIG_DIR",
        project_approvals=(f"When Claude Code asks, trust this folder and allow the server {SERVER_NAME}.",),
    ),
    Host(
        "codex", "Codex", ("codex",), ".codex", _codex, "CODEX_HOME",
        project_approvals=("Start Codex here and trust this folder; until then it ignores .codex/.",),
        approvals=(
            "Approve the ctx hooks under /hooks in Codex; until then it skips them silently.",
            f"Codex asks before a {SERVER_NAME} tool that writes, and `codex exec` cancels the call.",
        ),
    ),
    Host(
        "gemini", "Gemini CLI", ("gemini",), ".gemini", _one_file("gemini", _GEMINI_EVENTS, _SECONDS * 1000),
        project_approvals=("When Gemini CLI asks, trust this folder.",),
    ),
    # Every version of Qwen Code reads a timeout of 1000 or more as milliseconds.
    Host(
        "qwen", "Qwen Code", ("qwen",), ".qwen", _one_file("qwen", _CLAUDE_EVENTS, _SECONDS * 1000),
        project_approvals=(f"If Qwen Code asks, trust this folder and allow the server {SERVER_NAME}.",),
    ),
    Host("qoder", "Qoder", ("qodercli", "qoder"), ".qoder", _one_file("qoder", _CLAUDE_EVENTS, _SECONDS)),
    Host(
        "qoderwork", "QoderWork", (), ".qoderwork", _qoderwork, user_only=True,
        approvals=(f"In QoderWork, add the MCP server {SERVER_NAME} as `ctx agent serve`, then restart it.",),
    ),
    Host(
        "cursor", "Cursor", ("cursor", "cursor-agent"), ".cursor", _cursor,
        project_approvals=(f"In Cursor, trust this workspace and switch on the server {SERVER_NAME}.",),
    ),
    Host("opencode", "OpenCode", ("opencode",), ".opencode", _opencode),
    Host(
        "hermes", "Hermes Agent", ("hermes",), ".hermes", _hermes, "HERMES_HOME", user_only=True,
        approvals=("Restart Hermes if it is running. ctx becomes its memory provider.",),
    ),
    Host(
        "openclaw", "OpenClaw", ("openclaw",), ".openclaw", _openclaw, "OPENCLAW_STATE_DIR", user_only=True,
        approvals=("Restart a running OpenClaw gateway. ctx takes the memory slot from memory-core.",),
    ),
)  # fmt: skip
HOSTS = {host.name: host for host in _ALL}


def host_named(name: str) -> Host:
    if host := HOSTS.get(name.lower().removesuffix("-code").removesuffix("-cli")):
        return host
    raise InvalidRequest(f"there is no host {name!r}; choose one of {', '.join(HOSTS)}")
