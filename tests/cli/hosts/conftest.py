import json
import os
import sys
from pathlib import Path

import attrs
import pytest

from ctx_cli.hosts.core.installation import Site
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.plan import apply_plans, plan
from ctx_cli.hosts.registry import HOSTS
from ctx_cli.hosts.survey import survey

# Stands where ctx would, to show what a host's command or a plugin hands to it.
RECORDER = """#!/bin/sh
printf '%s\\t%s\\n' "$*" "$(cat)" >>"$0.calls"
printf '{"context": "for %s"}' "$3"
"""


@attrs.define
class User:
    machine: Machine
    project: Path

    @property
    def home(self):
        return self.machine.home

    def survey(self, host, *, user=False):
        return survey(HOSTS[host], Site(self.machine, self.project, user))

    def integrate(self, host, action="install", *, user=False):
        planned = plan(self.survey(host, user=user), action)
        apply_plans([planned], self.machine)
        return planned

    def write(self, path, content):
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def files(self):
        """Every file and folder of the user's, less the launcher."""
        paths = (path for path in self.home.rglob("*") if ".local" not in path.parts)
        return {path: path.read_bytes() if path.is_file() else None for path in paths}

    def environment(self):
        return {"HOME": str(self.home), "PATH": os.defpath}

    def calls(self):
        lines = Path(f"{self.machine.launcher}.calls").read_text().splitlines()
        return [(words, json.loads(sent)) for words, sent in (line.split("\t") for line in lines)]


@pytest.fixture
def user(tmp_path):
    home = tmp_path / "Test User (x)"
    (home / "shop").mkdir(parents=True)
    program = tmp_path / "my tools" / "ctx"
    program.parent.mkdir()
    program.write_text(RECORDER)
    program.chmod(0o755)
    return User(Machine(home, tmp_path / "user store", {}, program, sys.platform == "win32"), home / "shop")
