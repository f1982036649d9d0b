"""The text output of `ctx mirror`."""

from typing import Any

from ctx_cli.text_layout import blocks, counted, lines, section


def mirror(state: Any) -> str:
    if not state["enabled"]:
        return "The mirror is off. `ctx mirror enable` switches it on."
    left_out = f"{counted(state['withoutFile'], 'Memory', 'Memories')} with no file: private, or removed."
    return blocks(
        lines(
            f"{counted(state['files'], 'file')} in {state['folder']}",
            left_out if state["withoutFile"] else "",
        ),
        section("Left alone", (f"{file['name']}: {file['reason']}" for file in state["broken"])),
    )
