"""Redact a turn before it is stored.

Secrets and `<private>` text are removed, and long texts are cut to their two ends. So is whatever ctx itself
injected, and calls to ctx are dropped whole: stored again, recalled text would come back as if someone had
said it.
"""

import re
from functools import lru_cache

from attrs import evolve

from ctx_runtime.model.turn import RawTurn
from ctx_runtime.sessions.tool_calls import runs_ctx
from ctx_runtime.sessions.tool_output import CUT_CHARS, can_be_had_again, essentials
from ctx_runtime.text.frame import ADVICE
from ctx_runtime.text.secrets import may_span_lines, scrub, without_private
from ctx_runtime.text.strings import chars, well_formed
from ctx_runtime.text.tool_names import is_file_tool

# Less than a hook sends, so that the place where a hook cut a text is never kept.
MESSAGE_CHARS = 56_000
RESULT_CHARS = 2000
_CALL_CHARS = 600
# The path, and enough of an edit to recognise it.
_FILE_CALL_CHARS = 260
_NAME_CHARS = 200
_MOST_ITEMS = 20
_GAP = "\n[…]\n"
# Scrubbed beyond each cut, so that a cut cannot leave half a secret that no rule would know.
_MARGIN = 1000

# ctx's frame, and what hosts wrap around text that nobody typed. Gemini and Qwen escape angle brackets.
_FRAMES = "ctx|ctx-context|hook_context|qwen:user-prompt-submit-context|system-reminder|session_context"
_FRAME_TAG = re.compile(rf"(?:<|&lt;|\[(?=/?ctx-))(/?)({_FRAMES})(?:[ :][^<>\n]{{0,200}}?)?(?:>|&gt;|\])")
_CLOSINGS = ("</", "&lt;/", "[/")
_OUR_ADVICE = re.compile(rf"^{ADVICE}.{{0,200}}?`ctx .*\n?", re.MULTILINE)
_OUR_TOOL = re.compile(
    r"(?:mcp_+)?(?:plugin_[\w-]+_)?(?:ctx|fluffy[-_]context)(?:_+|[.:/-])|(?:MCP:)?context_[a-z]+$"
)


def cleaned(turn: RawTurn) -> RawTurn | None:
    """The redacted turn, or None if nothing is left. It is idempotent: client and service both run it."""
    if turn.tool and (_OUR_TOOL.match(turn.tool) or _runs_ctx(turn)):
        return None
    if can_be_had_again(turn):
        whole = _visible(turn.text)
        text = _ends(essentials(turn, well_formed(whole)), CUT_CHARS)
        text_cut = chars(whole) - chars(text)
    else:
        text, text_cut = _excerpt(turn.text, RESULT_CHARS if turn.role == "tool" else MESSAGE_CHARS)
    call, call_cut = _excerpt(turn.call, _FILE_CALL_CHARS if is_file_tool(turn.tool) else _CALL_CHARS)
    if not (text or turn.tool):
        return None
    return evolve(
        turn,
        session=well_formed(turn.session[:_NAME_CHARS]),
        source_id=well_formed(turn.source_id[:_NAME_CHARS]),
        speaker=turn.speaker and _short(turn.speaker),
        branch=turn.branch and _short(turn.branch),
        tool=turn.tool and _short(turn.tool),
        call=call,
        text=text,
        paths=tuple(path for path in turn.paths[:_MOST_ITEMS] if _short(path) == path),
        open_tasks=turn.open_tasks and tuple(filter(None, map(_short, turn.open_tasks[:_MOST_ITEMS]))),
        omitted_chars=turn.omitted_chars + text_cut + call_cut,
    )


def _runs_ctx(turn: RawTurn) -> bool:
    """Only a shell runs anything, and `ctx` in a quotation, a here-document or a file is only text."""
    call = turn.call[:_CALL_CHARS]
    return "ctx" in call and not is_file_tool(turn.tool) and runs_ctx(call)


def _short(text: str) -> str:
    return _name(text) if len(text) <= _NAME_CHARS else _excerpt(text, _NAME_CHARS)[0]


@lru_cache(maxsize=512)
def _name(text: str) -> str:
    """Names and paths recur in turn after turn."""
    return _excerpt(text, _NAME_CHARS)[0]


def _excerpt(text: str, limit: int) -> tuple[str, int]:
    """Scrub a text and keep its ends, where output has its purpose and verdict. Also count what was cut."""
    if not (text := _visible(text)):
        return "", 0
    near = _ends(scrub(text) if len(text) > limit and may_span_lines(text) else text, limit + 2 * _MARGIN)
    scrubbed = scrub(well_formed(near))
    kept = _ends(scrubbed, limit)
    return kept, chars(text) - chars(near) + chars(scrubbed) - chars(kept)


def _visible(text: str) -> str:
    return _without_frames(without_private(text)).strip()


def _ends(text: str, limit: int) -> str:
    half = (limit - len(_GAP)) // 2
    return text if len(text) <= limit else text[:half] + _GAP + text[-half:]


def _without_frames(text: str) -> str:
    """Remove injected frames with their content. An unclosed tag is someone writing about one, and stays."""
    kept, start, opened = [], 0, None
    for tag in _FRAME_TAG.finditer(text) if any(map(text.__contains__, _CLOSINGS)) else ():
        if opened is None and not tag[1]:
            opened = tag
        elif opened and tag[1] and tag[2] == opened[2]:
            kept.append(text[start : opened.start()])
            start, opened = tag.end(), None
    text = "".join(kept) + text[start:]
    return _OUR_ADVICE.sub("", text) if "`ctx " in text else text
