import argparse
import json

from ctx_runtime.model.convert import from_json
from ctx_runtime.saved_text import read_saved
from evaluation.memories import MemorySet, evaluate, report

parser = argparse.ArgumentParser("scripts/eval", description="Measure recall on a labelled set.")
parser.add_argument("set", help="a JSON file of `memories` and `queries`, as in tests/fixtures/recall/")
parser.add_argument(
    "--model",
    nargs="?",
    const="",
    metavar="NAME|FOLDER",
    help="with an embedding model; alone, the default one",
)
parser.add_argument("--size", type=int, metavar="N", help="sample or pad the set to N Memories")
options = parser.parse_args()
if options.size is not None and options.size < 1:
    parser.error("--size must be 1 or more")

try:
    labelled = from_json(json.loads(read_saved(options.set)), MemorySet)
except (OSError, ValueError) as error:
    raise SystemExit(f"{options.set} is not an evaluation set: {str(error)[:300]}") from None
print(report(evaluate(labelled.resized(options.size) if options.size else labelled, options.model)))
