"""The text output of `ctx kb`, `ctx skills` and `ctx memory files`."""

from typing import Any

from ctx_cli.text_layout import blocks, counted, lines, section, table


def sources(result: Any) -> str:
    rows = [
        (s["name"], counted(s["documents"], "document"), "in prompts" * s["inPrompts"], s["description"])
        for s in result["sources"]
    ]
    return table(rows) or "No sources yet. `ctx kb import --create-source` makes one."


def imported(result: Any) -> str:
    statuses = ("added", "updated", "unchanged", "queued")
    return blocks(
        ", ".join(f"{result[status]} {status}" for status in statuses if result[status]) + ".",
        section("Warnings", (f"{d['name']}: {d['warning']}" for d in result["documents"] if "warning" in d)),
        section("Skipped", (f"{entry['name']}: {entry['reason']}" for entry in result["skipped"])),
        section("Removed", result["pruned"]),
    )


def documents(result: Any) -> str:
    rows = [
        (d["documentId"], d["source"], counted(d["passages"], "passage"), d["name"])
        for d in result["documents"]
    ]
    return table(rows) or "No documents yet. `ctx kb import` adds some."


def document(result: Any) -> str:
    return blocks(*(_passage(result["document"]["name"], passage) for passage in result["passages"]))


def hits(result: Any) -> str:
    found = blocks(*(_passage(f"{hit['source']}: {hit['document']}", hit) for hit in result["hits"]))
    return blocks(found or "Nothing matches.", result["notice"])


def skills(result: Any) -> str:
    return table([(skill["name"], skill["description"]) for skill in result["skills"]]) or "No Skill found."


def _passage(name: str, passage: Any) -> str:
    where = f"## {name}:{passage['firstLine']}-{passage['lastLine']}  {' > '.join(passage['headings'])}"
    return lines(where.rstrip(), *(f"  {line}" for line in passage["text"].split("\n")))


def instruction_files(result: Any) -> str:
    files = result["files"]
    rows = [(f["scope"], counted(f["bytes"], "byte"), ",".join(f["hosts"]), f["path"]) for f in files]
    return blocks(
        table(rows) or "No host would load an instruction file here.",
        section("Warnings", (f"{file['path']}: {warning}" for file in files for warning in file["warnings"])),
    )
