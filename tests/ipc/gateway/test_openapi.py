import subprocess
import sys
from pathlib import Path

import pytest

from ctx_gateway import files


@pytest.mark.node
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_document(shop, gateway, scratch):
    shop.call("context.checkpoint", title="Fix the callback", progressSummary="Began")
    shop.verified("Webhook signatures need the raw body")
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{gateway.url}/openapi.json"),
            *("--header", f"X-Ctx-Token: {gateway.token}", "--header", "X-Ctx-Project: shop"),
            *("--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"),
            *("--phases", "fuzzing", "--max-examples", "10", "--seed", "1", "--no-shrink"),
            *("--generation-database", "none", "--suppress-health-check", "all"),
        ],
        cwd=scratch,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert Path(files.path("gateway.log")).read_text() == ""
    assert shop.call("note.list"), "no generated write was accepted"
