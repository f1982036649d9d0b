"""The JSON files of the TypeScript tool, which ctx keeps current behind the journal.

That tool and the user may edit them, so changes are merged back in. A client with no service reads them.
"""
