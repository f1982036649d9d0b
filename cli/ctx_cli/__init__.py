"""The `ctx` command, the hooks, the MCP server and the installers for agent hosts.

A command is declared in `commands`, with the classes of `declare`. Most are one operation of the runtime and
need no other code here. Every other subpackage is one feature, with the handlers of its commands that take
several steps, its `views` for `--format text`, and its checks for `ctx doctor`.

Every call is a new process, so imports are most of a command's cost. A declaration therefore names its
handler and its view by dotted path, and `output.load` imports them only when they run.
"""
