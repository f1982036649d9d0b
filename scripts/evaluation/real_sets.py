"""The sets of real issues and prompts. They are other people's data, so they lie outside the project."""

import json
import os
from pathlib import Path

from ctx_runtime.model.convert import from_json
from ctx_runtime.text.encoding import read_saved
from evaluation.memories import MemorySet

VARIABLE = "CTX_EVAL_SETS"
_NAMES = ("swecontext", "gitbugs")


def real_sets(folder: str | None) -> dict[str, MemorySet]:
    """By name: `swecontext*.json` and `gitbugs*.json` of this folder, or of the one in the environment."""
    if not (folder := folder or os.environ.get(VARIABLE)):
        raise SystemExit(f"name the folder of the real sets, as an argument or in {VARIABLE}")
    files = [file for name in _NAMES for file in sorted(Path(folder).glob(f"{name}*.json"))]
    if not files:
        raise SystemExit(f"{folder} has no {' or '.join(f'{name}*.json' for name in _NAMES)}")
    return {file.stem: read_set(file) for file in files}


def read_set(file: Path) -> MemorySet:
    try:
        return from_json(json.loads(read_saved(str(file))), MemorySet)
    except (OSError, ValueError) as error:
        raise SystemExit(f"{file} is not an evaluation set: {str(error)[:300]}") from None
