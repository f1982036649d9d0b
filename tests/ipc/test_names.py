"""A thing is named by the words of its command, in every interface."""

import inspect
from typing import get_args, get_type_hints

import pytest

import fluffy_context as ctx
from ctx_cli.declare import Remote
from ctx_cli.mcp_server.tools import TOOLS
from ctx_ipc.names import NAMES, alias_of
from ctx_runtime.api.table import all_operations
from ctx_runtime.model.convert import json_fields
from ctx_runtime.store.home import register_project
from gateways import running_gateway
from generated.naming import commands, python_functions, typescript_methods

COMMANDS = commands()


def test_a_commands_words_name_its_operation_with_the_arguments_that_it_presets():
    for name, command in COMMANDS.items():
        if isinstance(command, Remote):
            alias = alias_of(name)
            assert alias.operation == command.operation, f"give {name} a row in ctx_ipc.names"
            assert name == command.operation or alias.preset == command.fixed, name


def test_every_name_is_a_command_and_hides_no_operation():
    operations = all_operations()
    assert NAMES.keys() <= COMMANDS.keys() and NAMES.keys().isdisjoint(operations)
    assert {alias.operation for alias in NAMES.values()} <= operations.keys()


def test_a_tool_is_named_for_its_command():
    for tool in TOOLS.values():
        name = tool.name.removeprefix("context_").replace("_", ".")
        assert name in COMMANDS
        assert tool.operation == ("forget.one" if name == "forget" else alias_of(name).operation)


def test_python_and_typescript_have_the_same_functions_named_for_their_commands():
    methods = typescript_methods()
    assert set(methods.values()) == {name.replace("_", ".") for name in python_functions().values()}
    for method, name in methods.items():
        first, *rest = name.split(".")
        assert name in COMMANDS and method == first + "".join(map(str.title, rest))


@pytest.mark.parametrize("name", ["orient", "compile", "checkpoint", "search", "remember", "recall"])
def test_a_function_takes_every_flag_of_its_command_and_nothing_that_the_operation_lacks(name):
    function = getattr(ctx, name)
    *named, rest = list(inspect.signature(function).parameters.values())[1:]
    taken = {each.name for each in named} | get_type_hints(get_args(rest.annotation)[0]).keys()
    fields = {field.name for field in json_fields(all_operations()[alias_of(name).operation].request)}
    flags = {param.name.lower() for param in COMMANDS[name].params if not param.name.startswith("_")}
    assert taken <= fields
    assert flags <= {argument.replace("_", "") for argument in taken}


def test_one_name_gives_one_answer_on_the_command_line_in_rest_and_in_python(served):
    register_project(str(served.root))
    with running_gateway() as gateway, ctx.Client(served.root) as client:
        claim = client.call("learn", statement="Webhook signatures cover the raw body")["knowledgeId"]
        assert gateway.post(served, "knowledge.verify", id=claim).json()["status"] == "verified"
        found = served.ctx("search", "webhook")
        assert [hit["id"] for hit in found["hits"]] == [claim]
        for name in ("search", "search.query"):
            assert gateway.post(served, name, query="webhook").json() == found
            assert client.call(name, query="webhook") == found
        assert ctx.search(served.root, "webhook") == ctx.search_context(served.root, "webhook") == found
        assert gateway.post(served, "import", file="store.jsonl").status_code == 404
        described = gateway.http.get("/openapi.json").json()["paths"]["/v1/knowledge/verify"]["post"]
        assert described["requestBody"]["content"]["application/json"]["schema"]["required"] == ["id"]


def test_a_flag_answers_to_its_keys_spelling_and_a_value_is_never_respelled(project):
    saved = project.ctx(
        *("checkpoint", "--progress-summary", "--context-id=is gone", "--pending-tasks=a=b", "--pending", "c")
    )["snapshot"]["content"]
    assert (saved["progressSummary"], saved["pendingTasks"]) == ("--context-id=is gone", ["a=b", "c"])
