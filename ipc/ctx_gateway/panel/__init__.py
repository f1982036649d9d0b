"""The panel: a web page on which a person reads and reviews a project's Memory.

It may do what an agent may not, such as approve a rule, so it has a sign-in of its own: `ctx open` makes a
one-time link (`links`), which the page exchanges for a session secret (`routes`). The page is in `static/`.
"""
