"""The scrubber against a maintained rule set, and against text that holds no secret.

    uv pip install kingfisher-secret-scanner
    PYTHONPATH=scripts python -m evaluation.scrubbing [FOLDER...]

Keys are drawn at random from each of Kingfisher's patterns, and count only if Kingfisher then finds them.
Nothing is sent anywhere. Every paragraph of the text files in the folders is taken to be harmless.
"""

import random
import re
import string
import sys
import warnings
from functools import cache
from pathlib import Path
from re import _compiler, _parser

from ctx_runtime.text.secrets import looks_secret, scrub

_DRAWS = 20
_LONGEST_OPEN_RUN = 16
_TEXT_FILES = (".md", ".rst", ".txt", ".py")
# An id names an account, and is no secret.
_PUBLIC = re.compile(r"[-.](id|sid|url|host|username|publishable-key|public-key|pub-key)(\.\d+)?$")


def drawn(nodes, chance, groups):
    """A text that the parsed pattern matches. What each group matched is added to `groups`."""
    text = ""
    for kind, detail in nodes:
        if kind.name == "BRANCH":
            text += drawn(chance.choice(detail[1]), chance, groups)
        elif kind.name == "SUBPATTERN":
            text += (inner := drawn(detail[3], chance, groups))
            groups.extend([inner] if detail[0] else [])
        elif kind.name.endswith("_REPEAT"):
            least, most, body = detail
            count = chance.randint(least, min(most, least + _LONGEST_OPEN_RUN))
            text += "".join(drawn(body, chance, groups) for _ in range(count))
        elif kind.name == "LITERAL":
            text += chr(detail)
        elif kind.name != "AT":
            text += chance.choice(alphabet(kind, tuple(detail) if isinstance(detail, list) else detail))
    return text


@cache
def alphabet(kind, detail):
    one = _parser.SubPattern(_parser.State(), [(kind, detail)])
    return _compiler.compile(one).findall(string.printable) or " "


def planted(rule, scanner):
    """Each key as people paste it: alone in a sentence or, if its shape does not tell, in a setting."""
    chance = random.Random(rule["id"])
    variable = re.sub(r"\W", "_", re.sub(r"^\w+\.(secrets/)?|\.\d+$", "", rule["id"])).upper()
    try:
        pattern = _parser.parse(rule["pattern"].replace("(?i)", "").replace(r"\z", "$"))
    except re.error:
        return
    for _ in range(_DRAWS):
        groups = []
        whole = drawn(pattern, chance, groups)
        key = max(groups or [whole], key=len)
        for form, text in (("alone", f"try {key} instead"), ("named", f"{variable}={key}\n")):
            if any(found.rule_id == rule["id"] for found in scanner.scan(text)):
                yield form, key, text
                break


def survives(key, text):
    """Whether enough of the key's second half is left to be of use."""
    scrubbed = scrub(text)
    return any(key[start : start + 12] in scrubbed for start in range(len(key) // 2, len(key) - 11)) or (
        key in scrubbed
    )


def measure_keys():
    import kingfisher_sdk

    rules = kingfisher_sdk.Rules(cache=False)
    scanner, results = kingfisher_sdk.Scanner(rules), {"alone": {}, "named": {}}
    for rule in rules.metadata():
        if rule["visible"] and not _PUBLIC.search(rule["id"]):
            for form, key, text in planted(rules.detail(rule["id"]), scanner):
                results[form].setdefault(rule["id"], []).append(text if survives(key, text) else None)
    for form, formats in results.items():
        draws = [text for texts in formats.values() for text in texts]
        for name, texts in formats.items():
            if missed := [text for text in texts if text]:
                print(f"  missed {len(missed)} of {len(texts)}, {name}: {missed[0][:90]!r}")
        print(f"{form}: {draws.count(None) / len(draws):.1%} of {len(draws)} keys, in {len(formats)} formats")


def measure_prose(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.suffix in _TEXT_FILES and path.is_file())
    paragraphs = [part for path in files for part in path.read_text("utf-8", "replace").split("\n\n")]
    print(f"{folder}: {sum(map(looks_secret, paragraphs))} of {len(paragraphs)} paragraphs look secret")


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    measure_keys()
    for name in sys.argv[1:]:
        measure_prose(Path(name))
