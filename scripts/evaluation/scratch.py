"""A project and a home that exist for one evaluation, with their services."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from ctx_ipc.client import StoreClient
from ctx_runtime.store.home import user_layout
from ctx_runtime.workspace.layout import locate


def ctx(root: str, *arguments: str) -> None:
    """Progress and errors go to our own stderr."""
    command = [sys.executable, "-m", "ctx_cli", *arguments, "--path", root]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        raise SystemExit(f"`ctx {' '.join(arguments)}` failed")


@contextmanager
def scratch_project(model: str | None = None) -> Iterator[StoreClient]:
    """`model` is None for keywords alone, and empty for the default model."""
    with (
        tempfile.TemporaryDirectory(prefix="ctx-eval-") as folder,
        patch.dict(os.environ, CTX_HOME=os.path.join(folder, "home")),
    ):
        os.mkdir(root := os.path.join(folder, "project"))
        ctx(root, "init", "--here")
        try:
            ctx(root, "runtime", "start")
            if model is not None:
                ctx(root, "model", "install", *filter(None, [model]))
            with StoreClient(locate(root), "api") as client:
                yield client
        finally:
            ctx(root, "runtime", "stop")
            if user_layout().initialized:
                ctx(user_layout().root, "runtime", "stop")
