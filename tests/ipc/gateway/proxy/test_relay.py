"""The official clients, through a real gateway and service, against a mock provider."""

import gzip
import json
import threading
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import anthropic
import httpx2
import openai
import pytest

from ctx_gateway.proxy.upstreams import AgentConnection, record_connection
from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.store.config import SettingsFiles
from gateways import shared_world
from hosts.mock_model import ANSWER, ToolCall
from mock_upstream import mock_upstream
from projects import eventually

KEY = "dummy-provider-key"
MEMORY = "Invoice rounding uses half-even mode in the billing module"
PROMPT = "How does invoice rounding work in the billing module?"
DEADEND = "the pool is capped by the database plan"
ERROR = "Error: ECONNREFUSED: postgres connection pool exhausted"
IMAGE = "iVBORw0KGgo="
CALL = ToolCall("run", {"command": "make migrate"})


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with shared_world(tmp_path_factory.mktemp("proxy")) as (project, gateway), mock_upstream() as upstream:
        project.verified(MEMORY)
        project.verified("The mascot is a purple heron")
        project.verified_deadend(
            "Retrying on ECONNREFUSED when the postgres connection pool is exhausted", DEADEND
        )
        record_connection("bot", AgentConnection(upstream.url, gateway.port))
        yield SimpleNamespace(
            project=project, gateway=gateway, upstream=upstream, home=project.root.parent / "home"
        )


@pytest.fixture
def world(shared, home, monkeypatch):
    monkeypatch.setenv("CTX_HOME", str(shared.home))
    shared.upstream.received, shared.upstream.script = [], []
    return shared


def client_of(library, world):
    kind, version = (openai.OpenAI, "/v1") if library is openai else (anthropic.Anthropic, "")
    return kind(
        base_url=f"{world.gateway.url}/a/bot/p/shop{version}",
        api_key=KEY,
        default_headers=world.gateway.headers,
        max_retries=0,
        http_client=library.DefaultHttpxClient(trust_env=False),
    )


def chat(world, *messages, at="/a/bot/p/shop/v1", headers=None, **body):
    """What the provider was sent, as text."""
    messages = [{"role": "user", "content": m} if isinstance(m, str) else m for m in messages]
    response = world.gateway.http.post(
        f"{at}/chat/completions", json={"messages": messages, **body}, headers=headers
    )
    assert response.json()["choices"][0]["message"]["content"] == ANSWER
    return world.upstream.received[-1].content.decode()


def by_chat(world, stream):
    client = client_of(openai, world)
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}}
    messages = [{"role": "user", "content": [{"type": "text", "text": PROMPT}, image]}]

    def ask():
        tools = [{"type": "function", "function": {"name": "run"}}]
        reply = client.chat.completions.create(model="m", messages=messages, tools=tools, stream=stream)
        message = next(iter(list(reply))).choices[0].delta if stream else reply.choices[0].message
        messages.append(message.to_dict())
        return message

    messages.append({"role": "tool", "tool_call_id": ask().tool_calls[0].id, "content": ERROR})
    ask()
    messages.append({"role": "user", "content": PROMPT})
    return "messages", ask().content


def by_responses(world, stream):
    client = client_of(openai, world)
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{IMAGE}"}
    items = [{"role": "user", "content": [{"type": "input_text", "text": PROMPT}, image]}]

    def ask():
        tools = [{"type": "function", "name": "run"}]
        reply = client.responses.create(model="m", input=items, tools=tools, stream=stream)
        [item] = (list(reply)[-1].response if stream else reply).output
        items.append(item.to_dict())
        return item

    items.append({"type": "function_call_output", "call_id": ask().call_id, "output": ERROR})
    ask()
    items.append({"role": "user", "content": PROMPT})
    return "input", ask().content[0].text


def by_anthropic(world, stream):
    client = client_of(anthropic, world)
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": IMAGE}}
    messages = [{"role": "user", "content": [{"type": "text", "text": PROMPT}, image]}]

    def ask():
        request = {
            "model": "m",
            "max_tokens": 9,
            "messages": messages,
            "tools": [{"name": "run", "input_schema": {}}],
        }
        if stream:
            with client.messages.stream(**request) as events:
                [block] = events.get_final_message().content
        else:
            [block] = client.messages.create(**request).content
        messages.append({"role": "assistant", "content": [block.to_dict()]})
        return block

    result = {"type": "tool_result", "tool_use_id": ask().id, "content": ERROR, "is_error": True}
    messages.append({"role": "user", "content": [result]})
    ask()
    messages.append({"role": "user", "content": PROMPT})
    return "messages", ask().text


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("converse", [by_chat, by_responses, by_anthropic])
def test_memory_is_added_once_and_each_request_begins_with_the_one_before(world, converse, stream):
    # Tool calls are numbered by the requests so far, and two conversations never share one.
    world.upstream.received += [None] * (10 * stream + 100 * len(converse.__name__))
    world.upstream.script = [CALL]
    key, answer = converse(world, stream)
    first, second, third = (request.json[key] for request in world.upstream.received[-3:])
    assert answer == ANSWER
    assert MEMORY in first[0]["content"][0]["text"] and IMAGE in json.dumps(first[0]["content"][1])
    assert first[0]["content"][0]["text"].startswith(PROMPT)
    assert DEADEND in json.dumps(second[-1])
    assert (second[:1], third[: len(second)]) == (first, second)
    assert third[-1] == {"role": "user", "content": PROMPT}
    assert "heron" not in json.dumps(third)
    headers = world.upstream.received[-1].headers
    assert (
        KEY in str(headers)
        and world.gateway.token not in str(headers)
        and "x-ctx" not in str(headers).lower()
    )
    kept = (
        path for folder in (world.home, world.project.store) for path in folder.rglob("*") if path.is_file()
    )
    assert not [path for path in kept if KEY.encode() in path.read_bytes()]


def test_with_nothing_to_add_the_request_goes_byte_for_byte(world):
    odd = b'{"messages" : [{"role":"user", "content":"Name a \\u0063olour"} ], "tools": [{}], "n": 1.00}\n'
    relevant = json.dumps({"messages": [{"role": "user", "content": PROMPT}]}).encode()
    for path, content in [
        ("/p/shop/v1/chat/completions?beta=a%2Fb", odd),
        ("/p/shop/v1/messages", b"\xff not JSON"),
        ("/p/shop/v1/messages", b'{"messages": [1, {"role": "user", "content": {"a": 2}}], "system": 3}'),
        ("/p/shop/v1/messages", relevant[:-1] + b', "temperature": 1e999}'),
        ("/p/shop/v1/messages/count_tokens", relevant),
        ("/p/unknown/v1/chat/completions", relevant),
        ("/v1/chat/completions", relevant),
    ]:
        assert world.gateway.http.post(f"/a/bot{path}", content=content).status_code == 200
        assert world.upstream.received[-1].content == content
        assert path.endswith(world.upstream.received[-1].path)
    for content in (odd, relevant):
        packed = gzip.compress(content)
        world.gateway.http.post(
            "/a/bot/p/shop/v1/messages", content=packed, headers={"Content-Encoding": "gzip"}
        )
        sent = world.upstream.received[-1]
        assert (sent.content == packed) == (content is odd) == ("Content-Encoding" in sent.headers)
    assert MEMORY in sent.json["messages"][0]["content"]


def test_the_project_comes_from_the_address_a_header_or_the_first_folder_in_the_prompt(world):
    root, bare = str(world.project.root), "/a/bot/v1"
    assert MEMORY in chat(world, PROMPT, at=f"/a/bot/p/{quote(root, safe='')}/v1")
    assert MEMORY in chat(world, PROMPT, at=bare, headers={"X-Ctx-Project": "shop"})
    assert MEMORY in chat(
        world, {"role": "system", "content": f" - Primary working directory: {root}/src\n"}, PROMPT, at=bare
    )
    assert MEMORY in chat(
        world, f"<environment_context><cwd>{root}</cwd></environment_context>", PROMPT, at=bare
    )
    elsewhere = {"role": "system", "content": f"Working directory: {world.home}"}
    assert MEMORY not in chat(world, elsewhere, f"Working directory: {root}\n{PROMPT}", at=bare)


def test_a_forgotten_memory_is_not_repeated(world):
    memory = world.project.verified("The tapirdb replica listens on port 6543")
    said = ["Which port does the tapirdb replica listen on?"]
    for forgotten in (False, False, True):
        if forgotten:
            world.project.call("forget.records", ids=[memory["knowledgeId"]], yes=True)
        assert ("6543" in chat(world, *said)) is not forgotten
        said += [{"role": "assistant", "content": ANSWER}, f"Thanks, {len(said)}"]


def test_an_errand_or_an_edited_message_does_not_use_up_a_memory(world):
    host, said = {"X-Claude-Code-Session-Id": "one"}, {"role": "assistant", "content": ANSWER}
    assert MEMORY in chat(world, f"Title this: {PROMPT}", headers=host)
    assert MEMORY not in chat(world, "Hello", headers=host, tools=[{}])
    once = chat(world, "Hello", said, PROMPT, headers=host, tools=[{}])
    assert MEMORY in once and chat(world, "Hello", said, PROMPT, headers=host, tools=[{}]) == once
    assert MEMORY in chat(world, "Hello", said, PROMPT.lower(), headers=host, tools=[{}])


def test_a_conversation_that_the_provider_keeps_is_given_a_memory_once(world):
    responses = client_of(openai, world).responses
    responses.create(
        model="m", input=PROMPT, previous_response_id=responses.create(model="m", input=PROMPT).id
    )
    assert [MEMORY in request.json["input"] for request in world.upstream.received] == [True, False]


@pytest.mark.parametrize("library", [openai, anthropic])
def test_a_rate_limit_and_a_broken_stream_reach_the_client_as_they_were(world, library):
    def limited(handler):
        handler.begin(429, {"Retry-After": "7", "X-RateLimit-Remaining-Tokens": "0"})
        handler.chunk(b'{"error": {"message": "slow down"}}')
        handler.chunk(b"")

    def broken(handler):
        handler.begin(200, {"Content-Type": "text/event-stream"})
        handler.chunk(b": thinking\n\n")
        handler.close_connection = True

    client, world.upstream.script = client_of(library, world), [limited, broken]
    create = client.chat.completions.create if library is openai else client.messages.create
    request = {
        "model": "m",
        "max_tokens": 9,
        "messages": [{"role": "user", "content": PROMPT}],
        "stream": True,
    }
    with pytest.raises(library.RateLimitError, match="slow down") as refused:
        create(**request)
    headers = refused.value.response.headers
    assert (headers["retry-after"], headers["x-ratelimit-remaining-tokens"]) == ("7", "0")
    with pytest.raises((httpx2.RemoteProtocolError, library.APIConnectionError)):
        list(create(**request))
    first, retry = world.upstream.received
    assert first.content == retry.content and MEMORY.encode() in retry.content


def test_chunks_come_as_they_are_sent_and_hanging_up_ends_the_upstream_call(world):
    hung_up = threading.Event()

    def endless(handler):
        handler.begin(200, {"Content-Type": "text/event-stream"})
        handler.chunk(b"data: first\n\n")
        handler.rfile.read(1)
        hung_up.set()

    world.upstream.script = [endless]
    with world.gateway.http.stream("POST", "/a/bot/v1/messages", json={}) as response:
        chunks = response.iter_raw()
        assert next(chunks) == b"data: first\n\n" and not hung_up.is_set()
    assert hung_up.wait(30)


def test_only_a_connected_agents_own_upstream_is_reached(world):
    http = world.gateway.http
    assert "ctx connect" in http.get("/a/stranger/v1/models").json()["error"]["message"]
    assert http.get("/a/bot/v1/%2e%2e/admin").status_code == 400
    assert world.upstream.received == []
    with mock_upstream() as gone:
        record_connection("gone", AgentConnection(gone.url, world.gateway.port))
    response = http.get(f"/a/gone/v1/models?key={KEY}")
    assert response.status_code == 502 and str(gone.server_port) in response.text
    assert KEY not in Path(world.home, "gateway", "gateway.log").read_text()


def test_turns_are_recorded_only_with_capture_on_and_an_agent_is_given_its_task(world):
    assert world.project.call("session.list")["total"] == 0
    world.project.call("context.checkpoint", title="Wire up refunds", progressSummary="Began")
    SettingsFiles(world.project.layout).set(CAPTURE, True)
    try:
        assert "Wire up refunds" not in chat(world, "Hello")
        assert "Wire up refunds" in chat(world, PROMPT, headers={"X-Ctx-Session": "mine"}, tools=[{}])
        eventually(lambda: [s["turns"] for s in world.project.call("session.list")["sessions"]] == [2, 2])
        turns = world.project.call("session.show", id="mine")["turns"]
        assert [(turn["role"], turn["preview"]) for turn in turns] == [
            ("user", PROMPT),
            ("assistant", ANSWER),
        ]
    finally:
        SettingsFiles(world.project.layout).set(CAPTURE, False)
        world.project.call("context.done")


def test_when_recall_fails_the_request_goes_through_with_what_it_was_given_before(world):
    first = json.loads(chat(world, PROMPT))["messages"]
    world.project.stop()
    identity = Path(world.project.layout.identity)
    sound = identity.read_bytes()
    identity.write_text("{")
    try:
        later = json.loads(
            chat(world, PROMPT, {"role": "assistant", "content": ANSWER}, "Which mascot is purple?")
        )
        assert later["messages"][0] == first[0] and "heron" not in str(later)
    finally:
        identity.write_bytes(sound)
    assert "heron" in chat(world, "Is the mascot a purple heron?")
    world.project.start()


def test_a_rule_is_in_the_system_prompt_of_every_protocol_until_it_is_retired(world):
    rule, hello = "Never push to the release branch", [{"role": "user", "content": "Hello"}]
    with world.project.client("cli") as user:
        kept = user.call("memory.remember", {"text": rule, "type": "rule"})
        try:
            for path, body, system in [
                ("chat/completions", {"messages": hello}, lambda sent: sent["messages"][0]["content"]),
                (
                    "responses",
                    {"input": "Hello", "instructions": "Be brief"},
                    lambda sent: sent["instructions"],
                ),
                (
                    "messages",
                    {"messages": hello, "system": [{"text": "Be brief"}]},
                    lambda sent: sent["system"][0]["text"],
                ),
            ]:
                world.gateway.http.post(f"/a/bot/p/shop/v1/{path}", json=body | {"tools": [{}]})
                sent = world.upstream.received[-1]
                assert rule in system(sent.json) and sent.content.count(rule.encode()) == 1
                assert (b"Be brief" in sent.content) == ("Be brief" in str(body))
        finally:
            user.call(
                "memory.govern",
                {"kind": "knowledge", "id": kept["knowledgeId"], "transition": "retire", "reason": "done"},
            )
    assert rule not in chat(world, "Hello")
