"""The records and the events that change them, as frozen values with no I/O.

`kinds.py` is the table of record kinds, and `lifecycle.py` the table of a Memory's transitions. A field's
name is its stored JSON key, so renaming one changes the store's format.
"""
