"""The turns of conversations: storing them without secrets, searching them and compacting them.

Nothing is captured without the user's consent.
"""
