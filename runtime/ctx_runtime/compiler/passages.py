"""The passages that a prompt is given, from the sources that the user has named for that."""

from collections.abc import Collection

from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.manifest import Source, SourceProvenance
from ctx_runtime.library.catalogue import prompt_sources
from ctx_runtime.library.citations import Citation, cite
from ctx_runtime.model.convert import to_json
from ctx_runtime.search.gate import passes
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.secrets import scrub

_MOST = 2


def passages_for(store: Reader, prompt: str, given: Collection[str]) -> list[Candidate]:
    # The v1 files hold no documents, so the fallback would see only the newest few.
    if store.project.mode != "v2" or not (sources := prompt_sources(store)):
        return []
    hits = cite(store, prompt, sources, _MOST).hits
    return [
        _candidate(hit) for hit in hits if passes(hit.score, hits[0].score) and hit.passage_id not in given
    ]


def _candidate(hit: Citation) -> Candidate:
    where = f"{hit.source}: {hit.document}:{hit.first_line}-{hit.last_line}"
    return Candidate(
        section="document",
        source=Source(
            source_id=f"passage:{hit.passage_id}",
            kind="document",
            entity_id=hit.passage_id,
            provenance=SourceProvenance(origin="v2-journal", occurred_at=hit.imported_at),
        ),
        content=to_json(hit),
        label=f"- [{', '.join([where, *hit.headings[-1:]])}] ",
        words=scrub(hit.text) if hit.holds_secret else hit.text,
        fields=("text",),
        suffix=hit.passage_id,
        reason="document",
        score=hit.score,
        matched_terms=hit.matched_terms,
    )
