"""The `ctx` command."""

import sys


def main() -> int:
    from ctx_cli.app import run

    return run(sys.argv[1:])
