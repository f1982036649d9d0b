"""`ctx agent serve`: the operations that an agent may call, as MCP tools.

`tools` lists them. `schemas` derives their schemas from the operation table, and `scripts/generate` saves
the result as `tools.json`. `server` answers calls, and `process` starts it.
"""
