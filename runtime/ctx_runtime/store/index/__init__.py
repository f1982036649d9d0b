"""The SQLite index: the journal's events applied to tables, and the queries over them.

It is a cache. It commits in step with the journal, and is rebuilt if it is lost, corrupt or of another
version.
"""
