"""The text output for search hits and whole records."""

from typing import Any

from ctx_cli.text_layout import blocks, bullets, lines, outline


def hits(result: Any) -> str:
    notice = result.get("notice")
    found = bullets(map(_hit, result["hits"])) or "Nothing matches."
    return blocks(found, notice and f"Note: {notice}.")


def whole(result: Any) -> str:
    record = result.get("record")
    return blocks(f"## {result['kind']} {result['id']}", result["text"], record and outline(record))


def _hit(hit: Any) -> str:
    stale = "(may be stale) " if "reviewNeeded" in hit else ""
    why = f"{hit['score']:.2f}: {hit['explain']['why']}" if "explain" in hit else None
    said = f"{hit['at'][:10]} {hit.get('speaker', hit['role'])}: " if hit["kind"] == "turn" else ""
    return lines(f"[{hit['id']}] {stale}{said}{hit['preview']}", why)
