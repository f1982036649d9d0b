"""The append-only log of events, in hash-chained lines, with its backup and its repair.

A line's hash covers its header and only a hash of its body, so a body can be erased and the chain still
verify.
"""
