"""The handlers of `ctx team`.

The sync and the database client are in `ctx_actors.team`, which the service uses too. A command runs the sync
in its own process, so that it works where no service can.
"""
