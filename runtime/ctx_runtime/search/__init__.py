"""Ranking by keywords and by meaning. `engine.search` is the entry, for every kind of record.

It returns ids and scores, and knows nothing of who may see what. `gate.py` decides what is given unasked.
"""
