"""Embeddings: the model's files, the encoder that runs them, and the vectors of a store.

Installing a model goes through `prepare` (with `graph`) and `calibration`, and ends in a `card`. The card's
id is a hash of all that decides the vectors, and a vector file records the id that filled it, so vectors of
different encoders are never compared. `backlog` reads from the journal what has no vector yet, `encoder`
computes it, and `vectors` stores and searches it.

`card`, `backlog` and `vector_file` work without the `semantic` extra. The other modules need it.
"""
