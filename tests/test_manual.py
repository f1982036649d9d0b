"""What the manual and the messages name must exist."""

import re
from pathlib import Path

import pytest

from ctx_cli.declare import Group
from generated.manual import every_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# `help` is short for --help, and a brace stands for what a message fills in.
QUOTED = r"`(ctx (?!help)[a-z]+(?: [^`{]*)?)`"
COMMANDS = {path: command for path, command, _ in every_command()}


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_a_command(line):
    name, *words = line.split()
    while words and f"{name} {words[0]}" in COMMANDS:
        name += f" {words.pop(0)}"
    command = getattr(COMMANDS[name], "default", None) or COMMANDS[name]
    if isinstance(command, Group) and words and words[0].isalpha() and words[0].islower():
        return False
    flags = {flag for param in command.params for flag in param.opts} | {"--help"}
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", re.sub(r'"[^"]*"', "", line))) <= flags


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_commands_and_flags_exist(page):
    text = page.read_text("utf-8")
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)
    scripts = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    lines = re.findall(QUOTED, text) + re.findall(r"^ctx [^#|\n]*", scripts, re.MULTILINE)
    assert [line for line in lines if not is_a_command(line)] == []


def test_every_command_that_a_message_advises_exists():
    sources = (path for root in ("runtime", "ipc", "actors", "cli") for path in (ROOT / root).rglob("*.py"))
    advised = {line for path in sources for line in re.findall(QUOTED, path.read_text("utf-8"))}
    assert advised and [line for line in advised if not is_a_command(line)] == []
    assert not is_a_command("ctx note ad") and not is_a_command("ctx note add --colour")


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8")))
    assert linked == {page.name for page in PAGES[1:]}


def test_the_architecture_page_has_every_actor_and_every_package_of_the_runtime():
    page = (ROOT / "docs/architecture.md").read_text("utf-8").lower()
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("actors/ctx_actors/**/*.py"))
    actors = re.findall(r'(?:Actor\(\s*|\n    name = )"([\w-]+)"', source)
    assert actors and [actor for actor in actors if f"| {actor.replace('-', ' ')} |" not in page] == []
    packages = (path.parent.name for path in ROOT.glob("runtime/ctx_runtime/*/__init__.py"))
    assert [package for package in packages if not re.search(rf"(?m)^    (\w+ \| )?{package}\b", page)] == []
