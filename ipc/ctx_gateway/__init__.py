"""The gateway: one HTTP server on loopback, for all of a user's projects.

It has three components: `rest` (every exposed operation as a route), `panel` (a web page for reviewing
Memory) and `proxy` (adds Memory to an agent's model requests). `guard` authenticates each request before
any of them sees it. The gateway holds no store: it is a client of each project's service (`projects`).

`process` runs the server. `control` starts and stops it from another process, and `login` installs it as a
service that starts when the user logs in.
"""
