"""How a request gets from a client process to a store, and how its reply gets back.

Each store has at most one writer: the process that holds its file lock. That is usually a background
service, which clients reach over a websocket on loopback. The modules, from the top down:

    pool          clients shared by the tasks of a long-running trio program
    client        the router: chooses the store (the project's or the user's), and the route to it
    routes        what to do when the service does not answer: read the files, start the service,
                  become the writer (`in_process`), or leave the write in the `inbox`
    transport     one request to the running service, and one reply
    connection    the websocket and its handshake, authenticated by the `lease`
    wire          the format of messages

A module imports only those below it, which import-linter enforces. `client`, `transport` and all below
`transport` are loaded by every command, and `transport` by every hook, so their imports are kept cheap.
The rest is loaded only when it is needed.
"""
