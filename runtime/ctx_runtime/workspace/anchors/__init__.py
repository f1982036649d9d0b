"""Anchors: tying a claim to the definitions that it talks about, and judging it against later code.

`checker.py` is the way in. It decides what it can from file digests and cached findings, and gives the rest
to `worker.py`, a child process that exits when idle, so the grammars never load in the service or a hook.
The worker's work is pure: `parser.py` turns text into an `FileOutline`, `claims.py` reads a claim against it,
`anchoring.py` chooses the anchors, and `verdicts.py` judges them.
"""
