"""The passages that a prompt is given, from the sources that the user has named for that."""

from collections.abc import Collection

from ctx_runtime.base.settings import GATE
from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.manifest import Source, SourceProvenance
from ctx_runtime.library.catalogue import prompt_sources
from ctx_runtime.library.citations import Citation, citations_of
from ctx_runtime.library.repository import why_not_given
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.kinds import source_partition
from ctx_runtime.search.engine import SearchQuery, search, searched_size
from ctx_runtime.search.gate import CANDIDATES, THRESHOLDS, Assessment, assess
from ctx_runtime.search.rerank import in_order
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.secrets import scrub

_MOST = 2


def passages_for(store: Reader, caller: Caller, prompt: str, given: Collection[str]) -> list[Candidate]:
    threshold = THRESHOLDS[store.settings[GATE]]
    passed = [
        one.entry
        for one in assess_passages(store, prompt)
        if one.probability >= threshold
        and not why_not_given(store, caller, one.entry.record_id, one.probability)
    ]
    if not passed:
        return []
    hits = citations_of(store, in_order(passed), prompt_sources(store), _MOST)
    return [_candidate(hit) for hit in hits if hit.passage_id not in given]


def assess_passages(store: Reader, prompt: str) -> list[Assessment]:
    # The v1 files hold no documents, so the fallback would see only the newest few.
    if store.project.mode != "v2" or not (sources := prompt_sources(store)):
        return []
    partitions = [source_partition(source.source_id) for source in sources]
    ranking = search(store, SearchQuery(text=prompt, partitions=partitions, limit=CANDIDATES))
    return assess(prompt, ranking.scored, searched_size([store], partitions))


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
