"""Fuzz our parsers with atheris. An input that fails is printed, to become a case of test_parsers.py."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

_ODD_VALUES = [
    *(None, True, 0, -1, 2**31, 2**63, 10**30, 0.5, 1e308, [], {}, [None], [[]], [""], {"": {}}),
    *("", " ", "\0", "\ud800", "../..", "/", "*", '"', "x" * 5000, "登录", "🙂", "²", "a\nb"),
    *("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "2026-01-01", "0001-01-01T00:00:00+23:00"),
]


def with_an_odd_value(document, chance):
    """Changing bytes seldom leaves JSON whole, so this swaps or drops one value of it instead."""
    places, nodes = [], [document := [document]]
    for node in nodes:
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                nodes.append(node[key])
    (node, key), (other, other_key) = chance.choice(places), chance.choice(places)
    if chance.random() < 0.1 and isinstance(node, dict):
        del node[key]
    else:
        node[key] = json.loads(json.dumps(chance.choice([other[other_key]] * 8 + _ODD_VALUES)))
    return document[0]


def fuzz(name, folder, seconds, seed):
    import atheris

    with atheris.instrument_imports(include=["ctx_runtime", "ctx_ipc", "ctx_cli"]):
        from ctx_runtime.api.table import all_operations
        from faults.fuzz_targets import Targets

        all_operations()

    def mutate(data, size, seed):
        chance, start = random.Random(seed), int(name == "v1_files")
        try:
            document = json.loads(data[start:]) if chance.random() < 0.7 else None
            if document:
                return (data[:start] + json.dumps(with_an_odd_value(document, chance)).encode())[:size]
        except (ValueError, RecursionError):
            pass
        return atheris.Mutate(data, size)

    os.environ.update(HOME=folder, CTX_HOME=f"{folder}/home", CTX_NO_WAKE="1")
    os.chdir(folder)
    targets = Targets(folder)
    os.mkdir("corpus")
    for number, data in enumerate(targets.seeds(name)):
        Path(f"corpus/{number}").write_bytes(data)
    options = [f"-max_total_time={seconds}", f"-seed={seed}", "-max_len=32768", "-timeout=20", "-verbosity=0"]
    command = [sys.argv[0], "corpus", *options, "-print_final_stats=1"]
    atheris.Setup(command, lambda data: getattr(targets, name)(data), custom_mutator=mutate)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TARGET", help="default: all of fuzz_targets.py")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return fuzz(*options.names, options.inside, options.seconds, options.seed)
    from faults.fuzz_targets import NAMES

    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such target: {', '.join(sorted(unknown))}; there are {', '.join(NAMES)}")
    failed = 0
    for name in options.names or NAMES:
        # libFuzzer ends the process that it runs in.
        with tempfile.TemporaryDirectory(prefix="ctx-fuzz-") as folder:
            given = (f"--seconds={options.seconds}", f"--seed={options.seed}", f"--inside={folder}")
            command = [sys.executable, "-m", "faults.fuzz", name, *given]
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            lines = done.stdout.decode(errors="replace").splitlines()
            if done.returncode == 0:
                [runs] = (line.split()[-1] for line in lines if "number_of_executed_units" in line)
                print(f"ok {name}: {int(runs):,} inputs", flush=True)
                continue
            failed += 1
            print(f"FAILED {name}", *(line for line in lines if not line.startswith("INFO")), sep="\n")
            for path in (*Path(folder).glob("crash-*"), *Path(folder).glob("timeout-*")):
                print(f"the input: {path.read_bytes()!r}", flush=True)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
