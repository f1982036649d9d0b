"""Claude Code as the extraction model."""

import json
from pathlib import Path

from ctx_cli.hosts.core.extraction import AgentAnswer, AgentCommand, Invocation
from ctx_cli.hosts.core.machine import Machine

_COUNTED = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class ClaudeCommand(AgentCommand):
    program = "claude"
    login_variables = (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS"),
        *("ANTHROPIC_MODEL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"),
        *("CLAUDE_CODE_USE_BEDROCK", "AWS_REGION", "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK"),
        *("CLAUDE_CODE_USE_VERTEX", "CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID"),
        "GOOGLE_APPLICATION_CREDENTIALS",
    )

    def invocation(self, machine: Machine, folder: Path, instructions: str, text: str) -> Invocation:
        # In a file, because an argument with line breaks does not survive npm's launcher on Windows.
        (prompt := folder / "instructions.txt").write_text(instructions, encoding="utf-8")
        # Not --bare, which would skip a subscription's login too.
        isolated = ["--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
        return Invocation(
            ["-p", *isolated, "--system-prompt-file", str(prompt), "--output-format", "json"], text
        )

    def answer(self, printed: str) -> AgentAnswer:
        found = json.loads(printed)
        # With `verbose` in the user's settings, every message is printed.
        result = found[-1] if isinstance(found, list) else found
        if result["is_error"]:
            raise ValueError("the call failed")
        return AgentAnswer(result["result"], sum(result["usage"].get(key) or 0 for key in _COUNTED))


COMMAND = ClaudeCommand()
