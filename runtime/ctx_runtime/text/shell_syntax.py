"""Parse a shell script into the simple commands that it would run.

Searching the text would find `rm -rf` inside a commit message, and miss it behind `sudo -u deploy`. So the
script is parsed with tree-sitter's Bash grammar, which also makes the best of a script with errors. Nothing
is expanded: a variable, an alias or another script hides what it runs.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

import tree_sitter_bash
from attrs import evolve, frozen
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "ksh"))
# Programs that run their remaining arguments, each with those of its own options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n",
    "xargs": "-I -n -P -d -L -E -s -a",
    "npx": "-p --package",
    "uv run": "--with --python -p --project --group --extra --directory",
    "uvx": "--from --with --python",
    **dict.fromkeys(("command", "exec", "nohup", "time", "stdbuf", "setsid", "bunx"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "bundle exec", "pnpm exec", "python -m", "python3 -m"), ""),
}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_INPUT_TEXTS = ("heredoc_body", "herestring_redirect")
_NO_STATEMENT = frozenset(("comment", ";", "\n", "}", ")", "file_redirect", "heredoc_end", *_INPUT_TEXTS))
_MOST_NESTED = 8
# Which commands of a statement can fail without that becoming the script's exit status.
_Masking = Literal["none", "last", "all"]


@frozen
class SimpleCommand:
    """`words` are without their quotes, and the first is the program. A lone redirection has none."""

    words: tuple[str, ...]
    assignments: tuple[str, ...] = ()
    # Where the script's earlier `cd` commands have led, relative to where it began.
    folder: str = ""
    # The files of its redirections.
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    # Its failure would not become the script's exit status, as in `pytest | tail` or `make || true`.
    is_masked: bool = False
    # It only runs the commands that are listed after it.
    is_wrapper: bool = False

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2].lower().removesuffix(".exe") if self.words else ""


def simple_commands(script: str) -> list[SimpleCommand]:
    """In the order of the text. A wrapper such as `sudo` is followed by the command that it runs."""
    return _parsed(script, SimpleCommand(()), 0)


def _parsed(script: str, outer: SimpleCommand, depth: int) -> list[SimpleCommand]:
    """`outer` is the command that runs this script."""
    found: list[SimpleCommand] = []
    # Each node comes with its shell's working folder, in a list that a `cd` changes for those after it.
    pending: list[tuple[Node, list[str], _Masking]]
    pending = [(_tree(script), [outer.folder], "all" if outer.is_masked else "none")]
    last = SimpleCommand(())
    while pending:
        node, cwd, masking = pending.pop()
        if node.type in ("subshell", "command_substitution"):
            cwd = [*cwd]
        elif node.type == "command":
            last = evolve(_command(node), folder=cwd[0], is_masked=masking != "none")
            found += _with_wrapped(last, depth)
            if last.program in ("cd", "pushd") and len(last.words) > 1:
                target = last.words[-1]
                cwd[0] = target if target.startswith("~") else posixpath.join(cwd[0], target)
        elif node.type in ("declaration_command", "unset_command"):
            words = tuple(map(_unquoted, node.children))
            found.append(SimpleCommand(words, folder=cwd[0], is_masked=masking != "none"))
        elif node.type == "file_redirect" and (targets := node.children_by_field_name("destination")):
            target, *more = map(_unquoted, targets)
            if any(">" in child.type for child in node.children):
                found.append(SimpleCommand((), folder=cwd[0], outputs=(target,)))
            else:
                found.append(SimpleCommand((), folder=cwd[0], inputs=(target,)))
            # The grammar takes the arguments that follow a redirection for more of its targets.
            if more:
                found += _with_wrapped(last := evolve(last, words=(*last.words, *more)), depth)
        elif node.type in _INPUT_TEXTS and last.program in _SHELLS and depth < _MOST_NESTED:
            is_string = node.type == "herestring_redirect" and node.named_children
            found += _parsed(
                _unquoted(node.named_children[-1]) if is_string else _text(node), last, depth + 1
            )
        pending += ((child, cwd, inner) for child, inner in _children_backwards(node, masking))
    return found


def _tree(script: str) -> Node:
    """The grammar is given each byte as a character of its own, which `_text` undoes.

    Its scanner passes the character after a `{` to C's `isdigit`, where one above 255 can crash the process.
    """
    return Parser(_BASH).parse(script.encode(errors="replace").decode("latin-1").encode()).root_node


def _children_backwards(node: Node, masking: _Masking) -> Iterator[tuple[Node, _Masking]]:
    """Each named child, and how much of it is masked, which what follows it decides.

    `&&` passes a failure on, and `;`, `||`, `&` or a new line does not. A pipe masks only the last command
    before it, though the grammar hands it the whole of `a && b 2>&1`.
    """
    is_group = node.type in ("subshell", "compound_statement")
    if node.type.endswith("_substitution") or (is_group and masking == "last"):
        masking = "all"
    current = masking
    for child in reversed(node.children):
        if child.is_named:
            yield child, current
        if child.type == "heredoc_redirect":
            # The rest of the line, as in `python <<EOF | tail`, is parsed as a part of the redirection.
            current = "last" if any(part.type in ("pipeline", "||") for part in child.children) else current
        elif child.type in ("|", "|&"):
            current = "all" if masking == "all" else "last"
        elif child.type == "&&":
            current = "all" if masking == "all" else "none"
        elif child.type not in _NO_STATEMENT:
            current = "all"


def _command(node: Node) -> SimpleCommand:
    words = (*node.children_by_field_name("name"), *node.children_by_field_name("argument"))
    assignments = (child for child in node.named_children if child.type == "variable_assignment")
    return SimpleCommand(tuple(map(_unquoted, words)), tuple(map(_unquoted, assignments)))


def _with_wrapped(command: SimpleCommand, depth: int) -> list[SimpleCommand]:
    inner = _run_by(command, depth + 1) if depth < _MOST_NESTED else []
    return [evolve(command, is_wrapper=True), *inner] if inner else [command]


def _run_by(command: SimpleCommand, depth: int) -> list[SimpleCommand]:
    program, arguments = command.program, command.words[1:]
    if program == "eval":
        return _parsed(" ".join(arguments), command, depth)
    if program in _SHELLS:
        scripts = (script for flag, script in pairwise(arguments) if re.fullmatch("-[a-z]*c[a-z]*", flag))
        return _parsed(next(scripts, ""), command, depth)
    return _with_wrapped(wrapped, depth) if (wrapped := _wrapped(command)) else []


def _wrapped(command: SimpleCommand) -> SimpleCommand | None:
    program, rest = command.program, command.words[1:]
    if program == "find":
        start = next((at + 1 for at, word in enumerate(rest) if word in ("-exec", "-execdir")), None)
        return evolve(command, words=rest[start:]) if start else None
    if rest and f"{program} {rest[0]}" in _WRAPPERS:
        program, rest = f"{program} {rest[0]}", rest[1:]
    # `command -v` only looks a program up.
    if program not in _WRAPPERS or (program == "command" and rest[:1] in (("-v",), ("-V",))):
        return None
    start = _after_options(rest, _WRAPPERS[program].split()) + (program == "timeout")
    assignments = (*command.assignments, *filter(_ASSIGNMENT.match, rest[:start]))
    return evolve(command, words=rest[start:], assignments=assignments) if rest[start:] else None


def _after_options(words: Sequence[str], with_value: Sequence[str]) -> int:
    at = 0
    while at < len(words) and (words[at].startswith("-") or _ASSIGNMENT.match(words[at])):
        at += 1 + (words[at] in with_value)
    return at


def _unquoted(node: Node) -> str:
    text = _text(node)
    if node.type == "raw_string" or (node.type == "string" and "\\" not in text):
        return text[1:-1]
    try:
        return " ".join(shlex.split(text))
    except ValueError:
        return text


def _text(node: Node) -> str:
    return (node.text or b"").decode().encode("latin-1").decode(errors="replace")
