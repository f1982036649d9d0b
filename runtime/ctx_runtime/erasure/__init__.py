"""Forgetting: choosing records, and erasing their text from every place in which ctx keeps it.

An erasure is recorded before it starts and each step can be repeated, so an interrupted one can be finished.
It reports `purged` only when every place has succeeded.
"""
