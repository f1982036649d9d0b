from ctx_cli.governing import listing

command = listing("deadends", "deadend", "List Deadends.")
