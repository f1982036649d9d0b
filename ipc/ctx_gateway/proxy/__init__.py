"""A reverse proxy for model APIs, which gives Memory to an agent that has no hooks.

`relay` receives a request and looks up the agent's provider in `upstreams`. `dialects` finds the prompts and
tool results in its body, `conversations` recognises which of them are new, `recall` runs the hooks'
operations for those, and `adviser` appends their text. The response is streamed back unchanged, while
`reply_reader` collects the answer for capture.

Two things always hold. A failure to recall never fails the request: it goes on without new additions. And
an addition is repeated at the same place in every later request, across restarts too, until it is erased.
"""
