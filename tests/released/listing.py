"""A listing of an interface, its text form, and the rule by which a later one is compatible with it.

A listing maps each entry (a command, a route, a function) to its members (flags, keys, parameters), and
each member to its traits (its type, its default, each value that it allows). Descriptions are left out.
A later listing is compatible if it has lost no entry, member or trait, and requires nothing new.
"""

import json

# The member that holds the traits of the entry itself.
SELF = "."
# Of an input that the caller must give. It is the one trait that may be lost and may not be gained.
REQUIRED = "required"
# Of an output that is never left out.
ALWAYS = "always"

_SEPARATOR = " | "


def dumps(listing):
    lines = []
    for entry, members in listing.items():
        lines.append(entry)
        lines += [f"  {name}: {_SEPARATOR.join(traits)}".rstrip() for name, traits in members.items()]
    return "\n".join(lines) + "\n"


def loads(text):
    listing = {}
    for line in text.splitlines():
        if line.startswith(" "):
            name, _, traits = f"{line.strip()} ".partition(": ")
            listing[next(reversed(listing))][name] = traits.strip().split(_SEPARATOR) if traits else []
        else:
            listing[line] = {}
    return listing


def breaking_changes(released, current):
    """One line for each difference that would break a caller of the release."""
    for entry, before in released.items():
        if (after := current.get(entry)) is None:
            yield f"{entry}: is gone"
            continue
        for name, traits in before.items():
            if name not in after:
                yield f"{entry}: {name} is gone"
            elif lost := [trait for trait in traits if trait not in (*after[name], REQUIRED)]:
                yield f"{entry}: {name} lost {lost}; it has {after[name]}"
        for name, traits in after.items():
            # A key that is required inside a new, optional object asks nothing of an existing caller.
            parent = name.rpartition(".")[0]
            if REQUIRED in traits and REQUIRED not in before.get(name, ()) and parent in ("", *before):
                yield f"{entry}: {name} has become required"


def schema_members(schema, name, mandatory):
    """Flatten a JSON Schema to members, such as `body.tags[]`. `mandatory` is REQUIRED or ALWAYS.

    The alternatives of a union are merged, so their order and their nesting do not matter.
    """
    members = {}

    def visit(schemas, name, traits):
        options = [option for schema in schemas for option in _alternatives(schema)]
        members[name] = [
            " or ".join(sorted({_type_of(option) for option in options})),
            *dict.fromkeys(literal(value) for option in options for value in option.get("enum", ())),
            *dict.fromkeys(f"default {literal(each['default'])}" for each in schemas if "default" in each),
            *traits,
        ]
        objects = [option for option in options if "properties" in option]
        for key in dict.fromkeys(key for option in objects for key in option["properties"]):
            holders = [option for option in objects if key in option["properties"]]
            needed = all(key in option.get("required", ()) for option in objects)
            visit([option["properties"][key] for option in holders], f"{name}.{key}", [mandatory] * needed)
        for keyword, suffix in (("items", "[]"), ("additionalProperties", "{}")):
            if inner := [option[keyword] for option in options if isinstance(option.get(keyword), dict)]:
                visit(inner, name + suffix, [])
        for option in options:
            for index, item in enumerate(option.get("prefixItems", ())):
                visit([item], f"{name}[{index}]", [])

    visit([schema], name, [])
    return members


def literal(value):
    return json.dumps(value, ensure_ascii=False)


def _alternatives(schema):
    if "anyOf" in schema:
        return [option for member in schema["anyOf"] for option in _alternatives(member)]
    return [schema]


def _type_of(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    return "enum" if "enum" in schema else schema.get("type", "any")
