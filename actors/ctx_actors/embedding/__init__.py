"""The parts of semantic recall that run in a service.

A model takes over 100 MB of memory and a project's vectors belong to that project, so the work is split
between two processes:

- The user's own service runs `model_host`, which holds the only copy of the model and turns text into
  vectors, locally or through `endpoint_encoder`.
- Each project's service runs `embedder`, which follows the journal and fills the project's
  `semantic_index`. The index asks the model host for every vector, over IPC.

Semantic recall is optional and may fail at any time. A write never waits for it, and a search falls back to
keywords. numpy belongs to the `semantic` extra, so the service imports `semantic_index` and the encoders only
once a model is in use.
"""
