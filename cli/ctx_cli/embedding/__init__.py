"""Install, inspect and remove the embedding model: the work behind `ctx model` and `ctx reindex --vectors`.

`handlers` has what the commands call. `installer` and `hub` need the `semantic` extra, so they are imported
only to install a model.
"""
