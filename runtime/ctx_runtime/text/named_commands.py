"""Find the shell commands that a sentence names, such as the attempt of a Deadend.

A command is named in backticks, or bare: at the start of the sentence or after a word such as "running", up
to the next word of prose. Much of what this finds is no command at all, as "pinning numpy" is not, and that
is harmless, since nobody runs it. What does harm is the name of a program alone, as in "upgrading `pytest`",
which would match its every use. So one word counts only where the sentence says that it was run.
"""

import re

_QUOTED = re.compile(r"`+([^`\n]+)`+")
_RUN_WORDS = "(?:re-?)?(?:run|runs|running|ran)|executing|executed|calling|运行|执行"
_LEAD_WORDS = "try|tried|trying|use|used|using|with|via|by|just"
_START = re.compile(rf"^|(?<![\w-])(?:(?P<run>{_RUN_WORDS})|{_LEAD_WORDS}):? +|[:$] +", re.IGNORECASE)
_AFTER_RUN = re.compile(rf"(?<![\w-])(?:{_RUN_WORDS}):? *$", re.IGNORECASE)
_PROGRAM = re.compile(r"(?:[A-Z_][A-Z\d_]*=\S* +)*(?:\S*/)?([a-z\d_][\w.+-]*)(?: |$)", re.ASCII)
_PROSE_WORDS = (
    "a|an|the|to|for|in|into|on|at|of|with|without|against|from|by|as|and|or|but|so|because|since|before|after|"
    "while|when|if|until|then|again|first|instead|directly|locally|here|alone|twice|inside|under|over|during|"
    "is|was|does|did|doesn't|didn't|fails|failed|hangs|hung|breaks|broke"
)
_END = re.compile(rf" (?:{_PROSE_WORDS}|-|&&|\|\|?)(?: |$)|(?<=[^ .])[.,;:!?](?: |$)| \(|[^ -~]|`")
_LONGEST_READ = 2000


def named_commands(sentence: str) -> list[tuple[str, str]]:
    """Each command as its program and a pattern; see `command_patterns`."""
    sentence = sentence[:_LONGEST_READ].strip()
    found = [
        (quoted[1].strip().removeprefix("$ "), bool(_AFTER_RUN.search(sentence[: quoted.start()])))
        for quoted in _QUOTED.finditer(sentence)
    ]
    bare = _QUOTED.sub("`", sentence)
    for start in _START.finditer(bare):
        found.append((_END.split(bare[start.end() :], maxsplit=1)[0].strip(), bool(start["run"])))
    whole = sentence.strip("`.")
    return [
        (program[1].lower(), command)
        for command, was_run in dict.fromkeys(found)
        if (program := _PROGRAM.match(command))
        and (" " in command or was_run or command == whole or command.startswith("./"))
    ]
