"""One call to an OpenAI-compatible chat endpoint. No error quotes the response, which can echo the key."""

import json
import math
import re
import ssl
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx2
import trio

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.extraction.choice import Llm
from ctx_runtime.extraction.prompts import Question
from ctx_runtime.model.convert import Json

# A local model on a CPU takes minutes.
ANSWER_SECONDS = 600
_CONNECT_SECONDS = 10
_ANSWER_TOKENS = 2000
# A reasoning model's limit counts its thinking too.
_REASONING_TOKENS = 16_000
_REASONING_REFUSAL = re.compile(rb"max_completion_tokens|[Uu]nsupported.{0,30}(max_tokens|temperature)")
_ANSWER_BYTES = 1 << 20
_REMEDIES = {
    400: "check the model's name, and that extraction.window_chars fits its context",
    401: "check the key",
    403: "check the key",
    404: "check the model's name and the address, which often ends in /v1",
    429: "its rate limit or quota is reached",
}

# The models that turned out to reason. Only the first call to each is made twice.
_reasoning_models = set[Llm]()


class _NeedsReasoningOptions(Exception):
    """The endpoint refused the usual options as reasoning models do, or thinking used up the limit."""


class CallFailed(Unavailable):
    def __init__(self, message: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    @property
    def may_be_the_options(self) -> bool:
        return self.status in (400, 422)


async def ask(
    llm: Llm, headers: dict[str, str], question: Question, *, plain: bool, seconds: float = ANSWER_SECONDS
) -> str:
    """The model's text. `plain` leaves out the options that some endpoints refuse. Raises CallFailed."""
    try:
        return await _call(llm, headers, _body(llm, question, plain), seconds)
    except _NeedsReasoningOptions:
        _reasoning_models.add(llm)
        return await _call(llm, headers, _body(llm, question, plain), seconds)


async def _call(llm: Llm, headers: dict[str, str], body: Json, seconds: float) -> str:
    url = llm.endpoint.url
    try:
        # Loading the certificates would hold up the event loop.
        http = await trio.to_thread.run_sync(
            lambda: httpx2.AsyncClient(
                # Without this, ignoring the proxy variables would ignore SSL_CERT_FILE too.
                verify=httpx2.create_ssl_context(),
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                trust_env=not llm.endpoint.is_local,
            )
        )
        with trio.fail_after(seconds):
            async with (
                http,
                http.stream("POST", url, json=body, headers=headers) as reply,
            ):
                if (
                    reply.status_code == 400
                    and "max_tokens" in body
                    and _REASONING_REFUSAL.search(await _start_of(reply))
                ):
                    raise _NeedsReasoningOptions
                if not reply.is_success:
                    remedy = _REMEDIES.get(reply.status_code, "see its own log or status page")
                    wait = seconds_asked(reply.headers.get("Retry-After", ""))
                    raise CallFailed(f"{url} answered {reply.status_code}; {remedy}", reply.status_code, wait)
                data = await _start_of(reply)
    except trio.TooSlowError:
        raise CallFailed(f"{url} gave no answer in {seconds:g} s; choose a quicker model") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:
        if _is_about_a_certificate(error):
            remedy = "if you trust its issuer, name that issuer's certificate in SSL_CERT_FILE"
            raise CallFailed(f"the certificate of {url} cannot be verified; {remedy}") from None
        raise CallFailed(
            f"{url} is out of reach ({type(error).__name__}); check that it is running"
        ) from None
    try:
        choice = json.loads(data)["choices"][0]
        content = choice["message"].get("content") or ""
        if not content and choice.get("finish_reason") == "length" and "max_tokens" in body:
            raise _NeedsReasoningOptions
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise CallFailed(f"{url} did not answer with a chat completion; check the address") from None


async def _start_of(reply: httpx2.Response) -> bytearray:
    """A reply past the limit is read to its end, and then found not to be JSON."""
    data = bytearray()
    async for chunk in reply.aiter_bytes():
        data += chunk[: _ANSWER_BYTES - len(data)]
    return data


def seconds_asked(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            until = parsedate_to_datetime(retry_after)
            seconds = (until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
        except (ValueError, OverflowError):
            return None
    return max(seconds, 1) if 0 < seconds < math.inf else None


def _is_about_a_certificate(error: BaseException | None) -> bool:
    """Each layer between here and TLS wraps it in an error of its own."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _body(llm: Llm, question: Question, plain: bool) -> Json:
    messages = [
        {"role": "system", "content": question.instructions},
        {"role": "user", "content": question.text},
    ]
    schema = {"name": "answer", "strict": True, "schema": question.schema}
    options: Json = {"response_format": {"type": "json_schema", "json_schema": schema}}
    if llm in _reasoning_models:
        options |= {"max_completion_tokens": _REASONING_TOKENS}
    else:
        options |= {"temperature": 0, "max_tokens": _ANSWER_TOKENS}
    return {"model": llm.model, "messages": messages} | ({} if plain else options)
