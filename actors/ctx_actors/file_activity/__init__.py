"""Record which files change in a worktree: paths and metadata, never content.

The system's notifications can be lost, merged or late, so they serve only as hints of where to scan. What is
reported is the difference between the disk and the tree as last scanned. A duplicate hint therefore costs a
stat, and a lost one is made up for by a sweep of the whole tree.

`observer` is the actor, `worktree_watch` the loop of one worktree's thread, and `folder_watches` the
notifications.
"""
