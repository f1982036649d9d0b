"""The finished table of operations, the checking of requests, and the handlers that span features.

Every route starts here: `requests.prepare` turns a client's JSON into a typed request.
"""
