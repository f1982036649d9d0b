"""`ctx hook HOST EVENT`: the process that a host runs at each step of a conversation.

`process` reads the payload and enforces the deadline, the host's adapter turns the payload into a
host-neutral event, and `relay` sends that to the service. Every prompt waits for what these modules and a
host's `hook.py` import, so they use next to nothing of the standard library and load the rest on demand.
"""
