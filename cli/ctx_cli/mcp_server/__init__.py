"""`ctx agent serve`: the operations that an agent may call, as MCP tools.

There are two sets of tools. `lean` has the few that `ctx setup` installs, which answer in short text. `tools`
has the full set, which answers in JSON; `schemas` derives their schemas from the operation table, and
`scripts/generate` saves the result as `tools.json`.

`server` answers calls and `process` starts it. `arguments` and `roots` make sense of what a host sends, and
`upgrade` keeps a server working when ctx is replaced under it.
"""
