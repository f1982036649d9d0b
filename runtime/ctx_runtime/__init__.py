"""What ctx knows and decides.

It is synchronous and opens no socket, so it runs the same in the service and in a client without one.

The packages are layers, and each imports only those below it. `docs/architecture.md` has the picture. To
start reading, take an operation from `api/table.py` and follow its handler down.
"""
