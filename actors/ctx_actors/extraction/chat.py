"""One call to an OpenAI-compatible chat endpoint. No error quotes the response, which can echo the key."""

import json
import math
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
_ANSWER_BYTES = 1 << 20
_REMEDIES = {
    400: "check the model's name, and that extraction.window_chars fits its context",
    401: "check the key",
    403: "check the key",
    404: "check the model's name and the address, which often ends in /v1",
    429: "its rate limit or quota is reached",
}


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
                http.stream("POST", url, json=_body(llm, question, plain), headers=headers) as reply,
            ):
                if not reply.is_success:
                    remedy = _REMEDIES.get(reply.status_code, "see its own log or status page")
                    wait = seconds_asked(reply.headers.get("Retry-After", ""))
                    raise CallFailed(f"{url} answered {reply.status_code}; {remedy}", reply.status_code, wait)
                data = bytearray()
                async for chunk in reply.aiter_bytes():
                    # Past the limit it is read to its end, and found not to be JSON.
                    data += chunk[: _ANSWER_BYTES - len(data)]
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
        content = json.loads(data)["choices"][0]["message"].get("content") or ""
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise CallFailed(f"{url} did not answer with a chat completion; check the address") from None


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
    options = {
        "temperature": 0,
        "max_tokens": _ANSWER_TOKENS,
        "response_format": {"type": "json_schema", "json_schema": schema},
    }
    return {"model": llm.model, "messages": messages} | ({} if plain else options)
