"""Tell from a shell command whose errors its output can hold.

The exit status of `pytest | tail` or `make || true` is 0 whatever happened, so an error in their output is
a failure all the same. The same text from `cat build.log` is only the content of a file. This is no shell
parser: it finds the programs and the operators between them, and ignores everything else.

A hook imports this after a tool call when the service is down, so it compiles no pattern on import.
"""

import json
import re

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
    *("true", ":", "[", "[[", "sleep", "which", "source", ".", "mkdir", "touch", "cp", "mv", "rm", "read"),
    *("journalctl", "dmesg", "curl", "wget", "gh", "man", "ctx", "for", "done", "fi", "select-string"),
}
_READING_VERBS = {
    "git": {"log", "show", "diff", "grep", "blame", "status", "branch", "cat-file"},
    **{program: {"logs"} for program in ("docker", "docker-compose", "podman", "kubectl")},
}
_WRAPPERS = {"sudo", "env", "time", "timeout", "nohup", "xargs", "if", "then", "else", "do", "while", "!"}
_OPERATORS = ("&&", "||", "|", "|&", ";", "&", "\n")
_SHELLS = {"bash", "sh", "zsh"}
_HERE_DOCUMENT = r"""(?ms)<<-? ?['"]?(\w{1,40}+)['"]?([^\n]*)\n.*?(?:^\t*\1$|\Z)"""
_TOKEN = (
    r"(?s)\d?[<>]&[\d-]*|&>|&&|\|[|&]?|[;&\n]|#[^\n]*"
    r"""|(?:"(?:\\.|[^"\\])*+"?|'[^']*+'?|\\.|[^\s;&|(){}<>"'\\])++"""
)
_LONGEST_COMMAND = 8000


def command_of(tool_input: str) -> str:
    """The shell command among a tool's arguments, which are JSON text. Empty for any other tool."""
    try:
        arguments = json.loads(tool_input)
    except (ValueError, RecursionError):
        return ""
    command = arguments.get("command") or arguments.get("cmd") if isinstance(arguments, dict) else None
    if isinstance(command, list):
        words = list(map(str, command))
        command = words[-1] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
    is_command = isinstance(command, str) and not command.startswith("*** Begin Patch")
    return str(command)[:_LONGEST_COMMAND].strip() if is_command else ""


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
    found: dict[str, bool] = {}
    for name, only_reads, is_masked in _programs(command):
        if is_masked or not masked:
            found[name] = found.get(name, True) and only_reads
    return found


def without_here_documents(command: str) -> str:
    return re.sub(_HERE_DOCUMENT, r"\2", command)


def _programs(command: str) -> list[tuple[str, bool, bool]]:
    """Each program's name, whether it only reads, and whether its exit status is masked.

    The command is read backwards, since what follows a program decides that: a pipe masks it, `&&` passes
    its status on, and any other operator masks it and all that is joined to it by `&&`.
    """
    text = without_here_documents(command).replace("\\\n", " ")
    found: list[tuple[str, bool, bool]] = []
    words: list[str] = []
    operator, is_list_masked = "", False
    for token in reversed([";", *re.findall(_TOKEN, text)]):
        if token not in _OPERATORS:
            words += [token] * (token[0] != "#")
        elif words:
            is_list_masked = is_list_masked or (operator not in ("", "&&", "|", "|&"))
            is_masked = is_list_masked or operator in ("|", "|&")
            found += [(name, reads, is_masked or inside) for name, reads, inside in _simple(words[::-1])]
            words, operator = [], token
        elif found:
            # A line may end in an operator.
            operator = token
    return found


def _simple(words: list[str]) -> list[tuple[str, bool, bool]]:
    """The program of one simple command, after its variables and wrappers such as `timeout 60`."""
    for place, word in enumerate(words):
        if "=" in word or word in _WRAPPERS or word[0] == "-" or word[0].isdigit():
            continue
        name, arguments = word.strip("\"'").rpartition("/")[2].lower(), words[place + 1 : place + 5]
        if name in _SHELLS and arguments[:1] in (["-c"], ["-lc"]) and len(arguments) > 1:
            return _programs(arguments[1][1:-1])
        return [(name, name in _READERS or not _READING_VERBS.get(name, set()).isdisjoint(arguments), False)]
    return []
