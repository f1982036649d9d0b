"""Syncing with a team, and the only code that speaks to PostgreSQL.

`syncer` is the actor, and `exchange` the sync that it shares with the command line. `session`, `space` and
`administration` are the database client; they need the `team` extra, so they are imported only for a team
that has a database. `schema.sql` enforces access on the server. What is shared and how it merges is decided
in `ctx_runtime.team`.
"""
