import json
from urllib.parse import quote

import httpx2
import jsonschema
import pytest

from ctx_ipc.wire import MESSAGE_LIMIT
from ctx_runtime.api.table import all_operations
from ctx_runtime.store.creation import initialize
from ctx_runtime.store.home import register_project
from gateways import shared_world
from projects import Project


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with shared_world(tmp_path_factory.mktemp("rest")) as world:
        yield world


@pytest.fixture
def shop(shared, home, monkeypatch):
    monkeypatch.setenv("CTX_HOME", str(shared[0].root.parent / "home"))
    return shared[0]


@pytest.fixture
def gateway(shared):
    return shared[1]


def refusal(response):
    assert response.headers["connection"] == "close"
    return response.status_code, response.json()["error"]["code"]


def another(folder, registered=True):
    folder.mkdir(parents=True)
    project = Project(folder)
    initialize(project.layout)
    if registered:
        register_project(str(project.root))
    return project


def test_only_the_token_from_this_host_and_origin_gets_in(gateway):
    def status(path="/v1/projects", **headers):
        return httpx2.get(gateway.url + path, headers=headers, trust_env=False).status_code

    token = gateway.headers
    assert [status(path) for path in ("/v1/health", "/openapi.json", "/a/x/v1/models", "/nowhere")] == [
        401
    ] * 4
    assert status(**{"X-Ctx-Token": gateway.token[:-1]}) == 401
    assert status(**{"X-Ctx-Token": "é".encode()}) == 401
    assert status(f"/v1/projects?token={gateway.token}") == 401
    assert status(**token) == status(**token, Origin=gateway.url) == 200
    assert status(**token, Host=f"localhost:{gateway.port}") == 200
    assert status(**token, Host=f"shop.example:{gateway.port}") == 403
    for origin in ("https://shop.example", "null", f"http://127.0.0.1:{gateway.port + 1}"):
        assert status(**token, Origin=origin) == 403
    large = httpx2.post(gateway.url + "/v1/note/add", content=b" " * 5_000_000, trust_env=False)
    assert "ctx gateway token" in large.json()["error"]["message"]


def test_an_operation_gives_what_it_gives_every_client_and_what_the_document_says(shop, gateway):
    document = gateway.http.get("/openapi.json").json()
    shop.verified("Webhook signatures need the raw body")
    for operation, arguments in {
        "context.checkpoint": {"title": "修复回调", "pendingTasks": ["add a test"]},
        "note.add": {"message": "the sandbox key has expired"},
        "memory.deadend": {"attempt": "retry the webhook", "reason": "it is not idempotent"},
        **{name: {"query": "webhook"} for name in ("context.orient", "manifest.compile", "search.query")},
        **{name: {} for name in ("context.resume", "context.show", "review.list", "usage.report")},
    }.items():
        response = gateway.post(shop, operation, **arguments)
        assert response.status_code == 200, response.text
        described = document["paths"][response.url.path]["post"]["responses"]["200"]
        schema = described["content"]["application/json"]["schema"]
        jsonschema.validate(response.json(), schema | {"components": document["components"]})
    assert gateway.post(shop, "note.list").json() == shop.call("note.list")
    assert b'"channel":"gateway"' in shop.journal_bytes()

    described = {way["operationId"] for path in document["paths"].values() for way in path.values()}
    assert {
        name for name, operation in all_operations().items() if operation.kind != "maintenance"
    } <= described
    for withheld in ("journal.import", "journal.restore", "journal.repair", "migration.apply"):
        assert withheld not in described
        assert refusal(gateway.post(shop, withheld)) == (404, "not_found")

    once = {"Idempotency-Key": "the-same"}
    first, again = (gateway.post(shop, "note.add", once, message="once").json() for _ in range(2))
    assert first == again
    assert [note["message"] for note in shop.call("note.list")].count("once") == 1
    assert gateway.http.get("/v1/runtime?project=shop").json()["running"]


def test_a_project_is_named_by_id_name_or_path_and_must_be_the_users_own(shop, gateway, scratch):
    def root(named):
        response = gateway.http.post("/v1/project/status", headers={"X-Ctx-Project": named})
        return response.json().get("projectRoot") or refusal(response)

    chinese, clone = another(scratch / "商店 100%"), another(scratch / "clone", registered=False)
    listed = gateway.http.get("/v1/projects").json()["projects"]
    ids = {project["name"]: project["id"] for project in listed}
    assert set(ids) == {"shop", "商店 100%"}
    assert root("shop") == root(ids["shop"]) == root(str(shop.root / "src")) == str(shop.root)
    assert root(quote("商店 100%")) == root(str(chinese.root).encode()) == str(chinese.root)
    for unknown in ("clone", str(clone.root), str(scratch), str(scratch / "absent"), ".", "%00"):
        assert root(unknown) == (404, "not_initialized")
    assert root("") == (400, "invalid_request")
    another(scratch / "second" / "商店 100%")
    assert root(quote("商店 100%")) == (400, "invalid_request")


def test_a_bad_request_is_refused_with_its_cause(shop, gateway):
    def send(content):
        return gateway.http.post("/v1/note/add?project=shop", content=content)

    notes = shop.call("note.list")
    for content, cause in {
        b"{": "not JSON",
        b"[]": "JSON object",
        b"[" * 100_000: "nested",
        b"{}": "message is required",
        b'{"message": "x", "mesage": 1}': "mesage",
        b'{"message": NaN}': "finite",
        json.dumps({"message": "x" * 70_000}).encode(): "64 KiB",
    }.items():
        response = send(content)
        assert refusal(response) == (400, "invalid_request")
        assert cause in response.json()["error"]["message"]
    assert refusal(send(b" " * (MESSAGE_LIMIT + 1))) == (413, "invalid_request")
    assert refusal(gateway.http.get("/v1/note/add")) == (405, "invalid_request")
    assert refusal(gateway.post(shop, "search.get", id="know-absent")) == (404, "not_found")
    assert shop.call("note.list") == notes
    assert send('{"message": "saved by Notepad", "noContext": true}'.encode("utf-16")).status_code == 200
