"""Running a command with a network or mounts of its own, where the system allows that."""

import shutil
import subprocess

import pytest

OWN_NETWORK = ("unshare", "--map-root-user", "--net")
OWN_MOUNTS = ("unshare", "--map-root-user", "--mount")


def available():
    command = [*OWN_NETWORK, "--mount", "true"]
    return bool(shutil.which("unshare")) and subprocess.run(command, capture_output=True).returncode == 0


needs_namespaces = pytest.mark.skipif(not available(), reason="needs Linux user namespaces")
