"""What a user installs: the wheel holds everything, and works away from the checkout."""

import os
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

CHECKOUT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_the_packages_and_runs_by_itself(scratch):
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(scratch), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed := scratch / "installed")
    configured = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    for package in map(
        CHECKOUT.joinpath, configured["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    ):
        files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
        assert [path for path in files if not (installed / path.relative_to(package.parent)).exists()] == []

    # -S keeps the checkout's editable install out of sight.
    search_path = os.pathsep.join([str(installed), sysconfig.get_path("purelib")])
    (project := scratch / "project").mkdir()
    for arguments in (
        ["init"],
        ["checkpoint", "--progress", "from the wheel"],
        ["compile", "--format", "text"],
    ):
        done = subprocess.run(
            [sys.executable, "-S", "-m", "ctx_cli", *arguments],
            cwd=project,
            env=os.environ | {"PYTHONPATH": search_path},
            capture_output=True,
            text=True,
        )
        assert done.stderr == ""
    assert "Progress: from the wheel" in done.stdout


def test_the_lock_pins_every_package_and_names_no_download_address():
    lines = [line for line in (CHECKOUT / "requirements.lock").read_text().splitlines() if line[0] != "#"]
    assert lines and [line for line in lines if "==" not in line or "://" in line] == []
