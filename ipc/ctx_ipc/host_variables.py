"""The variables and headers in which agent hosts name a conversation or a sandbox.

`scripts/generate` writes this file from the `host.py` of each folder in `ctx_cli/hosts`. Edit those.
"""

SESSION_VARIABLES = [
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "QWEN_CODE_SESSION_ID",
    "HERMES_SESSION_ID",
]

SANDBOX_VARIABLES = [
    "SANDBOX_RUNTIME",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "SANDBOX",
    "CURSOR_SANDBOX",
]

SESSION_HEADERS = [
    "x-claude-code-session-id",
]
