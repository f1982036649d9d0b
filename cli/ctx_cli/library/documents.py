"""Reading documents from the disk for `ctx kb import`. The service never opens a file that it is told of."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ctx_cli.declare import Arguments, read_stdin
from ctx_cli.library.document_names import DocumentNames
from ctx_ipc.client import StoreClient
from ctx_ipc.wire import MESSAGE_LIMIT
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.system import is_system_file
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import content_hash
from ctx_runtime.text.encoding import Decoded, decode
from ctx_runtime.workspace.path_rules import PathRules

SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".text")


def import_documents(client: StoreClient, arguments: Arguments) -> Json:
    if sum(way in arguments for way in ("file", "dir", "stdin")) != 1:
        raise InvalidRequest("give exactly one of --file, --dir and --stdin")
    if "prune" in arguments and "dir" not in arguments:
        raise InvalidRequest("--prune goes with --dir")
    if "name" in arguments and "dir" in arguments:
        raise InvalidRequest("--name goes with --file or --stdin; the files of a folder keep their names")
    target = {"source": arguments["source"], "createSource": "createSource" in arguments}
    if "dir" in arguments:
        return _import_folder(client, target, Path(arguments["dir"]).resolve(), prune="prune" in arguments)
    if "stdin" in arguments:
        text = read_stdin()
        named = {"name": arguments.get("name") or f"stdin-{content_hash(text)[:8]}.md"}
        return _report([client.call("kb.import", target | named | {"text": text})], [], [])
    path = Path(arguments["file"])
    if name := arguments.get("name"):
        return _report([_import_file(client, target | {"name": name}, path)], [], [])
    names = DocumentNames(client, target["source"], path.parent.resolve() / path.name)
    return _report([_import_file(client, target | names.claim(names.base), path)], [], [])


def _import_file(client: StoreClient, request: Json, path: Path) -> Json:
    text, _, doubt = _read(path)
    result: Json = {"name": request["name"]} | client.call("kb.import", request | {"text": text})
    warning = "; ".join(filter(None, (result.get("warning"), doubt)))
    return result | ({"warning": warning} if warning else {})


def _import_folder(client: StoreClient, target: Json, folder: Path, *, prune: bool) -> Json:
    """A file that cannot be imported is skipped and reported."""
    if not folder.is_dir():
        raise InvalidRequest(f"{folder} is not a folder")
    names = DocumentNames(client, target["source"], folder)
    prefix = "" if names.base == "." else f"{names.base}/"
    files = {prefix + path.relative_to(folder).as_posix(): path for path in _walk(folder)}
    if folder.is_relative_to(client.place.worktree):
        ignored = set(PathRules(client.place.worktree).admit(list(files), client.place.worktree).ignored)
    else:
        ignored = set()
    imported, skipped = [], []
    for name, path in files.items():
        try:
            if name in ignored or not path.resolve().is_relative_to(folder):
                raise InvalidRequest("it is ignored, or a link out of the folder; --file imports it even so")
            imported.append(_import_file(client, target | names.claim(name), path))
        except InvalidRequest as error:
            skipped.append({"name": name, "reason": str(error)})
    if not imported:
        cause = skipped[0]["reason"] if skipped else f"it has no {', '.join(SUFFIXES)} file"
        raise InvalidRequest(f"nothing in {folder} was imported: {cause}")
    pruned = []
    if prune:
        present = {*files, *(result.get("name") for result in imported)}
        for held in client.call("kb.documents", {"source": target["source"]})["documents"]:
            if held["name"].startswith(prefix) and held["name"] not in present and names.owns(held):
                client.call("kb.remove", {"document": held["documentId"], "source": target["source"]})
                pruned.append(held["name"])
    return _report(imported, skipped, pruned)


def _report(imported: list[Json], skipped: list[Json], pruned: list[str]) -> Json:
    counts = Counter(result["status"] for result in imported)
    totals = {status: counts[status] for status in ("added", "updated", "unchanged", "queued")}
    return totals | {"documents": imported, "skipped": skipped, "pruned": pruned}


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_is_visible, folders))
        yield from (Path(parent, n) for n in sorted(names) if _is_visible(n) and n.lower().endswith(SUFFIXES))


def _is_visible(name: str) -> bool:
    return not (name[0] == "." or name == "node_modules" or is_system_file(name))


def _read(path: Path) -> Decoded:
    try:
        if not path.is_file():
            raise InvalidRequest(f"{path} is not a file")
        if path.stat().st_size > MESSAGE_LIMIT:
            raise InvalidRequest(f"{path} is over the limit of {MESSAGE_LIMIT >> 20} MiB; split it")
        return decode(path.read_bytes())
    except OSError as error:
        raise InvalidRequest(f"cannot read {path}: {error.strerror}") from None
