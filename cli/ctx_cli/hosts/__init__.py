"""Install our hooks, MCP server, Skill and plugins into agent hosts, and take them out again."""
