"""Claude Code, Anthropic's coding agent, whose hook protocol most other hosts follow."""
