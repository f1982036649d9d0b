"""Tell from a shell command whose errors its output can hold.

The exit status of `pytest | tail` or `make || true` is 0 whatever happened, so an error in their output is
a failure all the same. The same text from `cat build.log` is only the content of a file.

A hook imports this after a tool call when the service is down, so the parser is loaded only on use.
"""

import json

# One of these, in lower case, is in nearly every report of an error.
_ERROR_WORDS = (
    *("error", "exception", "traceback", "fail", "fatal", "panic", "err!", "err_", "not ok", "not found"),
    *("no such", "no module", "denied", "cannot", "can't", "could not", "couldn't", "unable", "undefined"),
    *("refused", "segmentation", "no matches", "***", ".go:"),
)
# What a run that went well prints. One that went badly has more to say than its count.
_ALL_IS_WELL = (" 0 fail", " 0 error", "(0 error", "no error", "fail 0", "failures: 0", "errors: 0", "xfail")
# Programs that show what is stored somewhere, or print nothing that could be taken for an error.
_READERS = {
    *("cat", "bat", "head", "tail", "less", "more", "nl", "tac", "zcat", "strings", "type", "get-content"),
    *("grep", "egrep", "zgrep", "rg", "ag", "sed", "awk", "cut", "sort", "uniq", "wc", "tr", "tee", "column"),
    *("jq", "yq", "diff", "find", "fd", "ls", "tree", "echo", "printf", "cd", "pwd", "export", "set", "test"),
    *("true", ":", "sleep", "which", "source", ".", "mkdir", "touch", "cp", "mv", "rm", "read"),
    *("journalctl", "dmesg", "curl", "wget", "gh", "man", "ctx", "select-string"),
}
_READING_VERBS = {
    "git": {"log", "show", "diff", "grep", "blame", "status", "branch", "cat-file"},
    **{program: {"logs"} for program in ("docker", "docker-compose", "podman", "kubectl")},
}
_LONGEST_COMMAND = 8000


def command_of(tool_input: str) -> str:
    """The shell command among a tool's arguments, which are JSON text. Empty for any other tool."""
    try:
        arguments = json.loads(tool_input)
    except (ValueError, RecursionError):
        return ""
    return script_in(arguments)[:_LONGEST_COMMAND] if isinstance(arguments, dict) else ""


def script_in(arguments: dict[str, object]) -> str:
    """Empty unless these are a shell's arguments. Codex sends a patch under the name of a command."""
    command = arguments.get("command") or arguments.get("cmd")
    if isinstance(command, list):
        import shlex

        words = list(map(str, command))
        command = words[-1] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
    script = command.strip() if isinstance(command, str) else ""
    return "" if script.startswith("*** Begin Patch") else script


def may_hide_failure(tool_input: str, output: str) -> bool:
    """A test by substrings alone, which spares most successful calls any parsing."""
    if not any(operator in tool_input for operator in ("|", ";", "\\n")):
        return False
    lowered = output.lower()
    for phrase in _ALL_IS_WELL:
        lowered = lowered.replace(phrase, " ")
    return any(word in lowered for word in _ERROR_WORDS) and bool(
        programs(command_of(tool_input), masked=True)
    )


def programs(command: str, *, masked: bool = False) -> dict[str, bool]:
    """Each program of the command, and whether it only shows stored text.

    With `masked`, only those whose failure would not become the command's exit status.
    """
    from ctx_runtime.text.shell_syntax import simple_commands

    found: dict[str, bool] = {}
    for each in simple_commands(command):
        if each.words and not each.is_wrapper and (each.is_masked or not masked):
            name, verbs = each.program, _READING_VERBS.get(each.program, set())
            found[name] = found.get(name, True) and (
                name in _READERS or not verbs.isdisjoint(each.words[1:5])
            )
    return found
