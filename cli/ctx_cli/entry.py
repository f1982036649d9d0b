"""The `ctx` command."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    # A hook runs with every prompt, and cannot afford the command line's imports.
    if arguments[:1] == ["hook"] and {"-h", "--help", "--version"}.isdisjoint(arguments):
        from ctx_cli.hooks import process

        process.run(arguments[1:])
    from ctx_cli.app import run

    return run(arguments)
