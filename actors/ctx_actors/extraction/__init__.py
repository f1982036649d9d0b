"""The service's part of extraction, which proposes Memory from captured conversations.

`extractor` decides when to read, `turn_reader` handles one window of turns, and `chat` makes the HTTP call.
The prompts, the quota and the checks of an answer are in `ctx_runtime.extraction`. No request but `ctx
extract` waits for the model, and turns count as read only once the answer is stored.
"""
