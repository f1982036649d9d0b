name: ctx
version: 1.0.0
description: The task and the Memory of the current project.
# Not "exclusive": Hermes would load it as a memory provider only, and a provider gets no tool hook.
kind: standalone
provides_hooks:
  - pre_tool_call
  - transform_tool_result
