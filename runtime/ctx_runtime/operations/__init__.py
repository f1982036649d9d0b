"""How an operation is declared and run. The handlers are in the features.

A handler is a function of the store, the caller and a typed request. One that writes returns events and
changes nothing itself, so it behaves the same in the service, in a client's process and from the inbox.
"""
