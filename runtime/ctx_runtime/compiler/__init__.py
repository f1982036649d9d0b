"""Text for a model: candidates, through a budget, to a hook's reply, a Context Pack or a Manifest.

`sources.py` says what a hook can give, and `assembler.py` is the only code that cuts and frames it.
"""
