"""How to point each real host at the mock model and give it one prompt, with no terminal."""

import json
from typing import NamedTuple

from hosts.mock_model import ToolCall

DUMMY_KEY = "not-a-key"


class Driver(NamedTuple):
    files: dict  # The user's own settings before ctx is installed, by path under the home folder.
    environment: dict
    arguments: list  # The prompt follows these.
    shell_tool: str
    shell_argument: str = "command"

    def shell(self, command):
        return ToolCall(self.shell_tool, {self.shell_argument: command})


def claude(url, project):
    environment = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "ENABLE_TOOL_SEARCH": "false",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return Driver({}, environment, ["--allowedTools", "Bash,mcp__fluffy-context", "-p"], "Bash")


def codex(url, project):
    config = f"""model = "m"
model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[projects.{json.dumps(str(project))}]
trust_level = "trusted"
"""
    # The flag stands for the user's approval under /hooks, which needs a terminal.
    arguments = ["exec", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
    return Driver({".codex/config.toml": config}, {"MOCK_KEY": DUMMY_KEY}, arguments, "exec_command", "cmd")


def gemini(url, project):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    files = {
        ".gemini/settings.json": json.dumps(settings, indent=2),
        ".gemini/trustedFolders.json": json.dumps({str(project): "TRUST_FOLDER"}),
    }
    environment = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": DUMMY_KEY}
    return Driver(files, environment, ["-m", "gemini-2.5-flash", "--yolo", "-p"], "run_shell_command")


def qwen(url, project):
    files = {".qwen/settings.json": json.dumps({"privacy": {"usageStatisticsEnabled": False}}, indent=2)}
    environment = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": DUMMY_KEY, "OPENAI_MODEL": "m"}
    return Driver(files, environment, ["--auth-type", "openai", "--yolo", "-p"], "run_shell_command")


def opencode(url, project):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
        "models": {"m": {"name": "m", "tool_call": True}},
    }
    config = {"$schema": "https://opencode.ai/config.json", "model": "mock/m", "provider": {"mock": provider}}
    environment = {
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        # It would otherwise wait for npm to fetch the plugin typings, which ours does not use.
        "npm_config_offline": "true",
    }
    return Driver(
        {".config/opencode/opencode.json": json.dumps(config, indent=2)}, environment, ["run"], "bash"
    )


def hermes(url, project):
    config = f"""model:
  provider: custom
  default: m
  base_url: {url}/v1
  api_key: {DUMMY_KEY}
  context_length: 128000
memory:
  provider: ''  # none yet
"""
    return Driver({".hermes/config.yaml": config}, {}, ["chat", "-Q", "-q"], "terminal")


def openclaw(url, project):
    model = {"id": "m", "name": "m", "contextWindow": 128000, "maxTokens": 4096}
    provider = {"baseUrl": f"{url}/v1", "apiKey": DUMMY_KEY, "api": "openai-completions", "models": [model]}
    config = f"""// JSON5, as OpenClaw's own examples are.
{{
  models: {{ providers: {{ mock: {json.dumps(provider)} }} }},
  agents: {{ defaults: {{ model: {{ primary: 'mock/m' }}, workspace: {json.dumps(str(project))} }} }},
}}
"""
    arguments = ["agent", "--local", "--agent", "main", "--message"]
    return Driver({".openclaw/openclaw.json": config}, {}, arguments, "exec")


DRIVERS = {driver.__name__: driver for driver in (claude, codex, gemini, qwen, opencode, hermes, openclaw)}
