"""Handlers, views and checks are named by dotted path, which no type checker follows."""

import inspect

from ctx_cli.declare import Command
from ctx_cli.output import load
from ctx_runtime.base.features import FEATURES
from generated import manual


def test_every_handler_and_view_that_a_command_names_exists_and_takes_its_arguments():
    commands = [getattr(command, "default", None) or command for _, command, _ in manual.every_command()]
    declared = [command for command in commands if isinstance(command, Command)]
    handlers = [command._function for command in declared if isinstance(command._function, str)]
    views = [command._view for command in declared if command._view]
    assert handlers and views
    for handler in handlers:
        inspect.signature(load(handler)).bind("client", "arguments")
    for view in views:
        inspect.signature(load(view)).bind("result")


def test_every_status_line_and_check_that_a_feature_names_exists_and_takes_its_argument():
    names = [line.view for feature in FEATURES for line in feature.status_lines]
    for name in [*names, *(feature.check.function for feature in FEATURES if feature.check)]:
        inspect.signature(load(name)).bind("argument")
