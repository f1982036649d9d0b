"""Measure how often a repository's docs and commit messages are given on prompts that they do not answer.

    scripts/eval repository REPOSITORY SET.json... [--show]

The repository is cloned into a scratch folder and set up with `ctx setup --full`. Each set has `queries`,
each with a `text` and a `kind`. The table has a row for each kind, and `--show` prints what was given.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from ctx_cli.text_layout import table
from ctx_ipc.client import StoreClient
from ctx_runtime.workspace.layout import Place
from evaluation.scratch import ctx


def measure(repository: Path, sets: list[Path], *, show: bool) -> str:
    asked, silent = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        root = os.path.join(os.path.realpath(scratch), "project")
        os.environ.update(HOME=scratch, CTX_HOME=os.path.join(scratch, "ctx"))
        subprocess.run(["git", "clone", "--quiet", repository, root], check=True)

        try:
            ctx(root, "setup", "--full")
            ctx(root, "status", "--wait")
            queries = [query for path in sets for query in json.loads(path.read_bytes())["queries"]]
            for number, query in enumerate(queries):
                with StoreClient(Place(root, root, root), "hook", session=f"prompt-{number}") as client:
                    client.call("hook.start", {"source": "startup"})
                    given = client.call("hook.prompt", {"prompt": query["text"]})["text"]
                asked[query["kind"]] += 1
                silent[query["kind"]] += "[repo-" not in given
                if show and "[repo-" in given:
                    print(f"> {query['kind']}: {query['text'][:200]!r}\n{given}\n")
        finally:
            ctx(root, "runtime", "stop")
    asked["together"], silent["together"] = asked.total(), silent.total()
    rows = [(kind, count, f"{100 * silent[kind] / count:.1f}") for kind, count in sorted(asked.items())]
    return table([("kind", "prompts", "silent, in %"), *rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/eval repository", description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    print(measure(options.repository, options.sets, show=options.show))
