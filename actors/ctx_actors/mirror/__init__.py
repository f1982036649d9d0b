"""The service's part of the Markdown mirror. The sync itself is `ctx_runtime.mirror`."""
