"""Import the transcripts behind a labelled set, and count by conversation what search and the hook find."""

import argparse
import json
import os
import re
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from ctx_cli.text_layout import table
from evaluation.memories import Prompt
from evaluation.real_sets import read_set
from evaluation.scores import HEADLINE, Outcome, headline
from evaluation.scratch import ctx, scratch_project
from fluffy_context import Client

TARGETS = ("80%", "45%", "97%", "45%")

_GIVEN = re.compile(r"^- \[(digest-\w+)\]", re.MULTILINE)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("scripts/eval history", description=__doc__)
    parser.add_argument("set", type=Path, help="a JSON file of `memories` and `queries`")
    parser.add_argument(
        "transcripts",
        type=Path,
        help="a folder or a tar archive of Claude Code's transcripts, each named ID.jsonl after a Memory",
    )
    options = parser.parse_args(arguments)
    prompts = read_set(options.set).queries
    with TemporaryDirectory(prefix="ctx-eval-") as unpacked:
        if options.transcripts.is_file():
            with tarfile.open(options.transcripts) as archive:
                archive.extractall(unpacked, filter="data")
        files = sorted(
            (options.transcripts if options.transcripts.is_dir() else Path(unpacked)).rglob("*.jsonl")
        )
        if not files:
            raise SystemExit(f"{options.transcripts} holds no .jsonl file")
        print(report(evaluate(files, prompts)))


def evaluate(transcripts: Sequence[Path], prompts: Sequence[Prompt]) -> list[Outcome]:
    """A search is a hit if one of its first three hits, of any kind, is from the right conversation."""
    with scratch_project() as project, Client(root := project.layout.root) as client:
        labels = _import(root, transcripts)
        outcomes = []
        for number, prompt in enumerate(prompts):
            hits = client.call("search.query", query=prompt.text)["hits"] if prompt.relevant else []
            with Client(root, session=f"conversation-{number}") as conversation:
                injected = conversation.call("hook.prompt", prompt=prompt.text)["text"]
            given = [client.call("search.get", id=key)["record"] for key in _GIVEN.findall(injected)]
            searched, injected = ([labels[one["session"]] for one in found] for found in (hits, given))
            outcomes.append(Outcome(prompt.kind, frozenset(prompt.relevant), (), searched, injected))
        return outcomes


def report(outcomes: Sequence[Outcome]) -> str:
    kinds = dict.fromkeys(outcome.kind for outcome in outcomes)
    groups = {kind: [o for o in outcomes if o.kind == kind] for kind in kinds} | {"all": list(outcomes)}
    rows = [(kind, len(group), *headline(group)) for kind, group in groups.items()]
    return table([("kind", "prompts", *HEADLINE), *rows, ("target", "", *TARGETS)])


def _import(root: str, transcripts: Sequence[Path]) -> dict[str, str]:
    """Import copies that were held in the scratch project. Returns the set's id for each session."""
    host_home = Path(root).with_name("claude")
    (folder := host_home / "projects" / "project").mkdir(parents=True)
    labels = {}
    for path in transcripts:
        text = path.read_text("utf-8")
        labels |= dict.fromkeys(re.findall(r'"sessionId": ?"([^"]+)"', text), path.stem)
        if cwd := re.search(r'"cwd": ?("[^"]+)"', text):
            text = text.replace(cwd[1], json.dumps(root)[:-1])
        (folder / path.name).write_text(text, "utf-8")
    with patch.dict(os.environ, CLAUDE_CONFIG_DIR=str(host_home)):
        ctx(root, "sessions", "import", "--host", "claude")
    return labels


if __name__ == "__main__":
    main(sys.argv[1:])
