from ctx_cli.commands._lifecycle import listing

command = listing("deadends", "deadend", "List Deadends.")
