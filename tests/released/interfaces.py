"""Describe each interface of the installed ctx as a listing.

The same functions record a release and examine the working tree. Each takes an empty folder. Only
`commands` and `operations` import internal modules, for what no command prints.
"""

import hashlib
import inspect
import json
import re
import subprocess
import sys
import types
import typing
from pathlib import Path

import asyncclick as click

import fluffy_context
from ctx_cli.app import root
from ctx_gateway.openapi import published_kind
from ctx_runtime.api.table import all_operations
from ctx_runtime.model.json_schema import request_schema, result_schema, schema_of
from released.listing import ALWAYS, REQUIRED, SELF, literal, schema_members

CTX = str(Path(sys.executable).with_name("ctx"))
REPOSITORY = Path(__file__).parents[2]
FIXTURES = REPOSITORY / "tests" / "fixtures"


def ctx(folder, *arguments, stdin=""):
    """What a command prints. It must succeed."""
    done = subprocess.run(
        [CTX, *arguments], cwd=folder, input=stdin, capture_output=True, encoding="utf-8", timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def commands(_):
    listing = {}

    def visit(command, words):
        listing[words] = _parameters(getattr(command, "default", None) or command)
        if isinstance(command, click.Group):
            context = click.Context(command)
            for name in sorted(command.list_commands(context)):
                visit(command.get_command(context, name), f"{words} {name}")

    visit(root, "ctx")
    return listing


def _parameters(command):
    members = {}
    arguments = [param for param in command.params if isinstance(param, click.Argument)]
    for param in command.params:
        if param in arguments:
            names, traits = [f"argument {arguments.index(param) + 1}"], ["many" if param.nargs < 0 else "one"]
        else:
            # A flag also answers to the spelling of its JSON key: `--progress-summary` for `--progress`.
            spelled = "--" + re.sub("[A-Z]", lambda letter: f"-{letter[0].lower()}", param.name)
            names = [*param.opts, *param.secondary_opts, *[spelled] * ("_" not in spelled)]
            kind = {"N": "number", "A,B": "list"}.get(param.metavar, param.type.name)
            traits = ["switch" if param.is_flag else kind]
        traits += map(literal, getattr(param.type, "choices", ()))
        if isinstance(param.default, str | int) and param.default is not False:
            traits.append(f"default {literal(param.default)}")
        for name in names:
            members.setdefault(name, traits + [REQUIRED] * param.required)
    return members


def mcp(folder):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([CTX, "agent", "serve"], cwd=folder, encoding="utf-8", **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        greeting = send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        tools = send(id=2, method="tools/list")["tools"]
    listing = {
        "server": {"name": [greeting["serverInfo"]["name"]], "capabilities": sorted(greeting["capabilities"])}
    }
    for tool in tools:
        listing[tool["name"]] = {
            SELF: [f"{hint} {literal(value)}" for hint, value in sorted(tool["annotations"].items())],
            **schema_members(tool["inputSchema"], "input", REQUIRED),
            **schema_members(tool["outputSchema"], "output", ALWAYS),
        }
    return listing


def openapi(folder):
    """Schemas keep their names, since a generated client has a type of each name."""
    document = json.loads(ctx(folder, "gateway", "openapi"))
    routes = {
        f"{method.upper()} {path}": route
        for path, methods in document["paths"].items()
        for method, route in methods.items()
    }
    by_id = {route["operationId"]: _route(route) for route in routes.values()}
    listing = {
        f"security {name}": {key: [value] for key, value in scheme.items() if key != "description"}
        for name, scheme in document["components"]["securitySchemes"].items()
    }
    for name, route in sorted(routes.items()):
        own, target = route["operationId"], route.get("x-operation")
        traits = [f"id {own}", *(f"tag {tag}" for tag in route["tags"]), *[f"runs {target}"] * bool(target)]
        if by_id[own] == by_id.get(target):
            listing[name] = {SELF: [*traits, "with the same shapes"]}
        else:
            listing[name] = {SELF: [*traits, route.get("x-kind", "read")], **by_id[own]}
    for name, schema in sorted(document["components"]["schemas"].items()):
        members = schema_members(schema, "", ALWAYS)
        listing[f"schema {name}"] = {key: traits for key, traits in members.items() if key}
    return listing


def _route(route):
    members = {
        f"{each['in']} {each['name']}": [each["schema"]["type"], *[REQUIRED] * each["required"]]
        for each in route["parameters"]
    }
    if "requestBody" in route:
        body = route["requestBody"]["content"]["application/json"]["schema"]
        members |= schema_members(body, "body", REQUIRED)
    for status, response in route["responses"].items():
        members |= schema_members(response["content"]["application/json"]["schema"], status, ALWAYS)
    return members


def operations(folder):
    """What a client may send to the service. `openapi` has the shapes of those that REST offers."""
    paths = json.loads(ctx(folder, "gateway", "openapi"))["paths"]

    def in_place(cls):
        return result_schema(cls, in_place)

    listing = {}
    for name in fluffy_context.operations():
        operation = all_operations()[name]
        listing[name] = {}
        if "/v1/" + name.replace(".", "/") not in paths:
            listing[name] = {
                SELF: [published_kind(operation), "not in REST"],
                **schema_members(request_schema(operation.request), "args", REQUIRED),
                **schema_members(schema_of(operation.result, in_place), "result", ALWAYS),
            }
    return listing


def settings(folder):
    ctx(folder, "init")
    defaults = json.loads(ctx(folder, "config", "show"))["settings"]
    return {"defaults": {key: [literal(value)] for key, value in sorted(defaults.items())}}


def python(_):
    listing = {}
    for name in fluffy_context.__all__:
        value = getattr(fluffy_context, name)
        if typing.is_typeddict(value):
            listing[name] = _keys(value)
        elif inspect.isfunction(value):
            listing[name] = _signature(value)
        elif not inspect.isclass(value):
            listing[name] = {SELF: [type(value).__name__]}
        elif issubclass(value, Exception):
            listing[name] = {SELF: [f"is {base.__name__}" for base in value.__mro__], "code": [value.code]}
        else:
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if method.endswith("__") or not method.startswith("_"):
                    listing[f"{name}.{method}"] = _signature(function)
    return listing


def _signature(function):
    hints = typing.get_type_hints(function)
    members = {SELF: ["async" if inspect.iscoroutinefunction(function) else "sync"]}
    for position, (name, param) in enumerate(inspect.signature(function).parameters.items()):
        hint = hints.get(name, typing.Any)
        if typing.get_origin(hint) is typing.Unpack:
            members |= _keys(*typing.get_args(hint))
        elif param.kind in (param.VAR_POSITIONAL, param.VAR_KEYWORD):
            members["*" if param.kind is param.VAR_POSITIONAL else "**"] = _type_traits(hint)
        elif name != "self":
            members[name] = [
                *_type_traits(hint),
                *[f"position {position}"] * (param.kind is not param.KEYWORD_ONLY),
                *["keyword"] * (param.kind is not param.POSITIONAL_ONLY),
                REQUIRED if param.default is param.empty else f"default {param.default!r}",
            ]
    return members | {"return": _type_traits(hints["return"])}


def _keys(typed_dict):
    return {
        key: [*_type_traits(hint), "keyword", *[REQUIRED] * (key in typed_dict.__required_keys__)]
        for key, hint in typing.get_type_hints(typed_dict).items()
    }


def _type_traits(hint):
    """The type without the modules of its classes, then each value of its Literals."""
    values = []

    def spell(hint):
        origin, parts = typing.get_origin(hint), typing.get_args(hint)
        if origin is typing.Literal:
            values.extend(map(literal, parts))
            return "enum"
        if origin in (typing.Union, types.UnionType):
            return " or ".join(sorted(set(map(spell, parts))))
        if origin:
            return f"{origin.__name__}[{', '.join(map(spell, parts))}]"
        return "None" if hint is types.NoneType else getattr(hint, "__name__", None) or repr(hint)

    return [spell(hint), *values]


def typescript(_):
    """Read from the SDK's source, so that the check needs no Node."""
    package = REPOSITORY / "ipc" / "typescript"
    source = "".join(path.read_text() for path in sorted(package.glob("src/*.ts")) if path.name != "api.ts")
    source = re.sub(r"/\*\*.*?\*/", "", source, flags=re.S)
    listing = {"package": {"name": [json.loads((package / "package.json").read_text())["name"]]}}
    exports = re.findall(r"export (?:type )?\{(.*?)\}", (package / "src/index.ts").read_text(), re.S)
    for name in re.findall(r"\w+", " ".join(exports)):
        declaration = re.search(rf"^export (class|interface|type|function) {name}\b", source, re.M)
        kind, block = declaration[1], source[declaration.end() :].partition("\n}")[0]
        listing[name] = {SELF: [kind]}
        if kind == "function":
            listing[name] |= _typescript_signature(block)
        elif kind == "interface":
            for key, optional, annotation in re.findall(r"^  (\w+)(\??): (.*);", block, re.M):
                listing[name][key] = [annotation, *[REQUIRED] * (not optional)]
        elif kind == "class":
            for method in re.finditer(r"^  (?:async )?(\w+)(?:<.*?>)?(?=\()", block, re.M):
                listing[f"{name}.{method[1]}"] = _typescript_signature(block[method.end() :])
    return listing


def _typescript_signature(text):
    """`text` starts at the bracket that opens the parameters, whose names no caller depends on."""
    parameters, returned = re.match(r"\((.*?)\)(?:: (.*?))? \{\n", text, re.S).groups()
    split, depth = [""], 0
    for character in parameters:
        depth += (character in "<{([") - (character in ">})]")
        if character == "," and depth == 0:
            split.append("")
        else:
            split[-1] += character
    members = {}
    for position, parameter in enumerate(filter(None, map(str.strip, split)), 1):
        pattern = r"(readonly )?(\.\.\.)?(\{.*?\}|\w+)(\??): (.*?)(?: = (.*))?"
        is_property, rest, name, optional, annotation, default = re.fullmatch(pattern, parameter).groups()
        members[f"argument {position}"] = [
            annotation.replace(" | ", " or "),
            *[f"property {name}"] * bool(is_property),
            *[f"default {default}"] * bool(default),
            *[REQUIRED] * (not (rest or optional or default)),
        ]
    return members | ({"return": [returned]} if returned else {})


def stored_fixtures(_):
    """The stores that stand for what users have. Regenerating one would hide a change of format."""
    listing = {}
    for folder in sorted(FIXTURES.iterdir()):
        if re.fullmatch(r"(format|team)-\d+|v1-store", folder.name):
            files = sorted(path for path in folder.rglob("*") if path.is_file())
            listing[folder.name] = {SELF: [f"{len(files)} files"]} | {
                path.relative_to(folder).as_posix(): [hashlib.sha256(path.read_bytes()).hexdigest()[:16]]
                for path in files
            }
    return listing


INTERFACES = {
    describe.__name__: describe
    for describe in (commands, mcp, openapi, operations, settings, python, typescript, stored_fixtures)
}
