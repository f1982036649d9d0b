"""The mirror, the profile and instruction files, for people."""

from typing import Any

from ctx_cli.views.layout import blocks, counted, lines, section, table


def mirror(state: Any) -> str:
    if not state["enabled"]:
        return "The mirror is off. `ctx mirror enable` switches it on."
    left_out = f"{counted(state['withoutFile'], 'Memory', 'Memories')} with no file: private, or removed."
    return blocks(
        lines(
            f"{counted(state['files'], 'file')} in {state['folder']}",
            left_out if state["withoutFile"] else "",
        ),
        section("Broken, and left alone", (f"{file['name']}: {file['reason']}" for file in state["broken"])),
    )


def profile(result: Any) -> str:
    return blocks(f"## {result['path']}", result["text"] or "Nothing yet. `ctx profile set` writes it.")


def instruction_files(result: Any) -> str:
    files = result["files"]
    rows = [(f["scope"], counted(f["bytes"], "byte"), ",".join(f["hosts"]), f["path"]) for f in files]
    return blocks(
        table(rows) or "No host would load an instruction file here.",
        section("Warnings", (f"{file['path']}: {warning}" for file in files for warning in file["warnings"])),
    )
