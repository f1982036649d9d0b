"""The errors that one tool call met, whether or not its host says that it failed."""

from ctx_runtime.text.shell_commands import command_of, may_hide_failure, programs

# A hook imports this module, and `typing` would be one more import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctx_runtime.text.signatures import Signature

# The little that a failed reader prints is its own complaint, and no file.
_COMPLAINT_LINES = 4


def tool_errors(tool_input: str, output: str, failed: bool) -> "list[Signature]":
    """`tool_input` is the call's arguments as JSON text. Empty for a call that succeeded.

    If the programs that may have failed only show stored text, as `cat` and `git log` do, an error counts
    only if it comes from one of them, or from the shell about this very command.
    """
    if not (failed or may_hide_failure(tool_input, output)):
        return []
    # Its patterns take long to compile, and a hook with no service would pay for that on every call.
    from ctx_runtime.text.signatures import SHELL, last_resort, signatures

    command, found = command_of(tool_input), signatures(output)
    suspects = programs(command, masked=not failed)
    is_short = output.strip().count("\n") < _COMPLAINT_LINES
    is_complaint = failed and is_short and not any(error.file for error in found)
    if suspects and all(suspects.values()) and not is_complaint:
        return [
            error
            for error in found
            if error.type in suspects
            or (
                error.type == SHELL and (failed or any(part in command for part in error.message.split(": ")))
            )
        ]
    if found or not failed:
        return found
    # A command that fails in silence is known by its own text.
    return last_resort(output) or last_resort(command)
