"""The background service: one process for each store, which is its only writer.

It is a set of supervised trio tasks, the actors, which pass messages through bounded mailboxes:

    ipc_server, inbox_reader -> dispatcher -> a read, on a worker thread
                                    |
    git_poller, features ---> rate_limiter -> journal_writer

What to read and write is decided in `ctx_runtime`. This package adds concurrency, timing and the network.
Start at `service`, which connects the actors. Each subpackage is one optional feature; see `feature`.
"""
