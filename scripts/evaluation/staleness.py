"""How many false claims are flagged, and how many true ones, after a code base has changed.

Each claim is saved as a Memory in a repository that holds the old version, the new version is committed over
it, and the review queue is read.
"""

import io
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from attrs import frozen

from ctx_runtime.model.convert import Json, from_json
from evaluation.scratch import scratch_project

# Writes one version of the code into a folder.
Version = Callable[[Path], object]


@frozen
class LabelledClaim:
    text: str
    still_true: bool
    evidence: str | None = None
    kind: str | None = None


@frozen
class ClaimedProject:
    name: str
    url: str
    old: str
    new: str
    claims: tuple[LabelledClaim, ...]


@frozen
class ClaimSet:
    projects: tuple[ClaimedProject, ...]


@frozen
class ClaimOutcome:
    claim: LabelledClaim
    anchors: list[Json]
    flag: Json | None


def folder_version(folder: str) -> Version:
    ignored = shutil.ignore_patterns(".git", ".context")
    return partial(shutil.copytree, folder, ignore=ignored, dirs_exist_ok=True, symlinks=True)


def commit_version(clone: Path, commit: str) -> Version:
    def write(root: Path) -> None:
        archive = subprocess.run(["git", "-C", clone, "archive", commit], stdout=subprocess.PIPE, check=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(root, filter="data")

    return write


def evaluate_set(
    data: object, code: Sequence[str] | None, clones: Path | None
) -> dict[str, list[ClaimOutcome]]:
    if isinstance(data, list):
        if not code or not all(Path(folder).is_dir() for folder in code):
            raise SystemExit("a list of claims needs --code OLD NEW, the folders of the two versions")
        claims = from_json(data, tuple[LabelledClaim, ...])
        return {Path(code[0]).name: evaluate(claims, folder_version(code[0]), folder_version(code[1]))}
    projects, clones = from_json(data, ClaimSet).projects, clones or Path()
    if missing := [
        f"git clone {p.url} {clones / p.name}" for p in projects if not (clones / p.name).is_dir()
    ]:
        raise SystemExit("\n".join(["this set needs --clones FOLDER, and these in it:", *missing]))
    return {
        p.name: evaluate(
            p.claims, commit_version(clones / p.name, p.old), commit_version(clones / p.name, p.new)
        )
        for p in projects
    }


def evaluate(claims: Sequence[LabelledClaim], old: Version, new: Version) -> list[ClaimOutcome]:
    with scratch_project() as client:
        root = Path(client.layout.root)
        _git(root, "init")
        _commit(root, old)
        saved = [
            client.call("memory.remember", {"text": c.text, "evidence": [c.evidence] if c.evidence else []})
            for c in claims
        ]
        _git(root, "rm", "-r", "--", ".", ":!.context*")
        _commit(root, new)
        queue = client.call("review.list", {"limit": len(claims)})["items"]
    flags = {item["id"]: item["record"]["reviewNeeded"] for item in queue}
    return [
        ClaimOutcome(claim, record.get("anchors", []), flags.get(record["knowledgeId"]))
        for claim, record in zip(claims, saved, strict=True)
    ]


def report(groups: dict[str, list[ClaimOutcome]], *, misses: bool = False) -> str:
    everything = [outcome for outcomes in groups.values() for outcome in outcomes]
    kinds = sorted({o.claim.kind for o in everything if o.claim.kind})
    rows = groups | {kind: [o for o in everything if o.claim.kind == kind] for kind in kinds}
    lines = [f"{'':14}{'anchored':>16}{'false, flagged':>18}{'true, flagged':>18}{'true, firmly':>18}"]
    for name, outcomes in (rows | {"all": everything}).items():
        true = [o.flag for o in outcomes if o.claim.still_true]
        shares = (
            _share(o.flag for o in outcomes if not o.claim.still_true),
            _share(true),
            _share(flag and not flag.get("soft") for flag in true),
        )
        lines.append(
            f"{name:14}{_share(o.anchors for o in outcomes):>16}" + "".join(f"{s:>18}" for s in shares)
        )
    for o in everything if misses else ():
        if o.claim.still_true == bool(o.flag):
            said = [change["summary"] for change in (o.flag or {}).get("changes", ())]
            on = [anchor.get("symbol", anchor["path"]) for anchor in o.anchors]
            lines.append(f"{'false alarm' if o.flag else 'missed'}: {o.claim.text} | {'; '.join(said or on)}")
    return "\n".join(lines)


def _share(values: Iterable[object]) -> str:
    hits = list(map(bool, values))
    return f"{sum(hits)}/{len(hits)} {sum(hits) / len(hits):6.1%}" if hits else "-"


def _commit(root: Path, version: Version) -> None:
    version(root)
    _git(root, "add", "--all")
    _git(root, "commit", "--allow-empty", "--no-verify", "--no-gpg-sign", "-m", "version")


def _git(root: Path, *arguments: str) -> None:
    author = ("-c", "user.name=eval", "-c", "user.email=eval@example.invalid")
    subprocess.run(["git", "-C", root, *author, *arguments], capture_output=True, check=True)
