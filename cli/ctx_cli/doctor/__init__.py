"""`ctx doctor`: the checks of the store and of its environment, and the safe repairs.

Checks only read. Those of an optional feature are in its own package, and are listed in
`ctx_runtime.base.features`.
"""
