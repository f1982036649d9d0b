"""Durable state: the journal, the index built from it, the v1 files written from it, and the merge rule.

The journal is the truth. A write is acknowledged only once its lines are synced, and everything else can be
rebuilt by replaying them. One process at a time holds the lock and has a `Store`; readers have a `Reader`.
"""
