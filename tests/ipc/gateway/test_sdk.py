import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import fluffy_context as ctx
from fluffy_context import canonical_json, content_hash, estimate_tokens
from hosts.provision import _node
from projects import CTX

SDK = Path(__file__).parents[3] / "ipc" / "typescript"


def test_the_identity_functions_give_the_shared_vectors_answers():
    vectors = json.loads((SDK / "test" / "vectors.json").read_text())
    assert vectors
    for vector in vectors:
        value, canonical, digest, tokens = vector.values()
        assert (canonical_json(value), content_hash(value), estimate_tokens(canonical)) == (
            canonical,
            digest,
            tokens,
        )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Before any test has a throwaway home, so that npm has the user's registry and cache."""
    folder = tmp_path_factory.mktemp("sdk") / "typescript"
    shutil.copytree(SDK, folder, ignore=shutil.ignore_patterns("node_modules", "dist"))
    path = os.pathsep.join([str(Path(CTX).parent), str(_node((20, 0)).parent), os.environ["PATH"]])

    def npm(*arguments, **variables):
        done = subprocess.run(
            [shutil.which("npm", path=path), *arguments],
            cwd=folder,
            env=os.environ | {"PATH": path, "CTX_HOME": str(folder.parent / "home"), **variables},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    npm("install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline")
    npm("run", "build")
    return npm


@pytest.mark.node
def test_the_sdk_passes_its_own_tests_against_a_real_gateway(built, shop, gateway):
    built("test", CTX_GATEWAY_URL=gateway.url, CTX_TOKEN=gateway.token)
    assert [note["message"] for note in shop.call("note.list")] == ["once"]


def test_the_python_client_has_the_same_verbs(project):
    memory = ctx.remember(project.root, "Webhook signatures cover the raw body", type="lesson", tags=["pay"])
    assert memory["status"] == "verified"
    assert memory["knowledgeId"] in json.dumps(ctx.recall(project.root, "webhook", tags=["pay"], limit=1))
    ctx.checkpoint(project.root, title="Fix the callback", progress_summary="Began")
    assert ctx.context_done(project.root)["status"] == "archived"
    assert ctx.sessions_list(project.root) == {"total": 0, "sessions": []}
