"""Sharing records with a team, through a folder in Git or a PostgreSQL database.

`policy.py` decides what may leave. What arrives goes through the merge rule, and is held for a person unless
the team is trusted. The network is the service's business; this is the store's half of a sync.
"""
