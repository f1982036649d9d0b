"""The Context Pack: a text of fixed size from which an agent can continue a conversation of any length.

It holds the task, the pins, the session's summary, the files in use, the hits of the last search and the
newest turns. A turn appears as one line with its id, so the agent can fetch the detail that it needs. Only a
bounded number of rows is read, so the time to build it does not grow with the conversation either.
"""

from collections.abc import Iterator, Sequence

from attrs import evolve, field, frozen

from ctx_runtime.base.settings import PACK_BUDGET
from ctx_runtime.compiler import candidates
from ctx_runtime.compiler.assembler import BYTE_LIMIT, FRAME_CHARS, Assembly, Frame, assemble
from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.compilation import manifest_of
from ctx_runtime.compiler.intent import Compile, intent_of
from ctx_runtime.compiler.manifest import Manifest, Scenario, Section, Source, SourceProvenance
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.recall import RecallResult
from ctx_runtime.memory.rules import MOST_PINS, pins
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Strict
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.model.turn import TURN_RECORDED, Session, Turn
from ctx_runtime.sessions.compaction import still_needed
from ctx_runtime.sessions.events import latest_hits
from ctx_runtime.sessions.summary import summarise, text_of
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.tasks.task import Task, load_task
from ctx_runtime.text.strings import one_line

_ORDER: tuple[Section, ...] = (
    *("summary", "pin", "pending", "risk", "decision", "note"),
    *("earlier", "file", "search", "turn"),
)
# A char is at most three bytes.
_HOOK_CHARS = BYTE_LIMIT // 3
_NOTES = 5
_MOST_FILES = 20
_ROWS = 8
_TURNS_READ = 80
_INDEX_CHARS = 60
# One token, so that a host's own count of a framed pack stays within the budget.
_SPARE_CHARS = 4
_HOW_TO_SEARCH = "For a detail: ctx search WORDS, then timeline ID or get ID."


@frozen(kw_only=True)
class Pack(Strict):
    # By default the caller's conversation, or else the latest.
    session: str | None = field(default=None, validator=not_blank)
    context_id: str | None = None
    max_chars: int | None = field(default=None, validator=not_negative)
    scenario: Scenario = "resume"


def compile_pack(store: Reader, caller: Caller, request: Pack) -> Manifest:
    turns, task = Turns(store), load_task(store, caller, request.context_id)
    name = turns.named(caller, request.session) if request.session else turns.current(caller)
    total = store.settings[PACK_BUDGET] if request.max_chars is None else request.max_chars
    reserved = min(FRAME_CHARS + _SPARE_CHARS, total // 10)
    asked = Compile(max_chars=total, scenario=request.scenario, session_id=name, activity_limit=0)
    intent = intent_of(store, caller, asked, task.context if task else None)
    budget = evolve(intent.budget, reserved_for_renderer=reserved)
    assembly = assemble(_offered(store, caller, task, name), total - reserved, request.scenario, order=_ORDER)
    manifest_intent = evolve(intent, requested_sections=_ORDER, budget=budget)
    return manifest_of(store, task, manifest_intent, RecallResult((), (), {}), assembly)


def framed_pack(
    store: Reader, caller: Caller, task: Task | None, advice: Sequence[str], size: int
) -> Assembly:
    """The pack as a hook gives it. The frame and the advice are paid for out of the same budget."""
    total = min(size, _HOOK_CHARS)
    offered = _offered(store, caller, task, Turns(store).current(caller))
    frame = Frame(advice=advice, advice_budget=total // 8)
    return assemble(offered, total - _SPARE_CHARS, "resume", order=_ORDER, frame=frame)


def _offered(store: Reader, caller: Caller, task: Task | None, name: str | None) -> list[Candidate]:
    turns, memories = Turns(store), Memories(store, caller)
    session = turns.session(name) if name and turns.has(name) else None
    return [
        *_pins(memories),
        *(c for c in (candidates.from_task(task) if task else ()) if c.fields != ("relatedFiles",)),
        *map(candidates.from_note, task.open_notes(store, _NOTES) if task else ()),
        *_files(turns, task, session),
        *_search_index(memories, session),
        *(_conversation(turns, session) if session else ()),
    ]


def _pins(memories: Memories) -> list[Candidate]:
    return [
        _of_memory("pin", pin, candidates.memory_label(pin) if pin.review_needed else "- ", pin.text)
        for pin in map(memories.flagged, pins(memories)[:MOST_PINS])
    ]


def _conversation(turns: Turns, session: Session) -> Iterator[Candidate]:
    recent = turns.recent(session.id, _TURNS_READ)
    needed = [*turns.latest(session.id, "user"), *still_needed(recent)[-_ROWS:]]
    rows = {turn.turn_id: turn for turn in (*needed, *recent[-_ROWS:])}
    # A turn that is too old for a row, and not compacted yet, would otherwise be nowhere.
    summary = summarise(turns.summary(session.id), [turn for turn in recent if turn.turn_id not in rows])
    if session.turns > len(rows):
        words = f"{session.turns:,} turns are stored. {_HOW_TO_SEARCH}"
        newest = recent[-1] if recent else turns.latest(session.id)[0]
        yield evolve(_of_turn("earlier", newest, "", words, "stored"), score=99)
    for turn in turns.latest(session.id, "system"):
        yield evolve(_of_turn("earlier", turn, "- system: ", turn.line, "system"), score=98)
    for line in summary:
        extract, turn = line
        yield evolve(_of_turn("earlier", turn, "- ", text_of(line), str(extract.start)), score=extract.weight)
    order = {turn.turn_id: place for place, turn in enumerate(recent)}
    for place, turn in enumerate(sorted(rows.values(), key=lambda turn: order.get(turn.turn_id, -1))):
        row = _of_turn("turn", turn, f"- [{turn.turn_id}] {turn.who}: ", turn.line, "row")
        yield evolve(row, score=place, vital=turn in needed)


def _files(turns: Turns, task: Task | None, session: Session | None) -> list[Candidate]:
    """The files in use: those that tools touched, latest first, and then the task's related files."""
    files: dict[str, Candidate] = {}
    for turn in turns.latest(session.id, "tool", _TURNS_READ) if session else ():
        for path in turn.paths:
            files.setdefault(path, _of_turn("file", turn, "- ", path, path))
    for candidate in candidates.from_task(task) if task else ():
        if candidate.fields == ("relatedFiles",):
            files.setdefault(candidate.words, evolve(candidate, section="file", label="- "))
    return list(files.values())[:_MOST_FILES]


def _search_index(memories: Memories, session: Session | None) -> Iterator[Candidate]:
    store, caller = memories.store, memories.caller
    name, since = (session.id, session.started_at) if session else (None, "")
    for hit_id in latest_hits(store, caller, name, since):
        if turn := Turns(store).find(hit_id):
            yield _of_turn("search", turn, f"- [{hit_id}] ", one_line(turn.line, _INDEX_CHARS), "hit")
        elif memory := memories.get(hit_id):
            memory = memories.flagged(memory)
            yield _of_memory(
                "search", memory, candidates.memory_label(memory), one_line(memory.text, _INDEX_CHARS)
            )


def _of_memory(section: Section, memory: Memory, label: str, words: str) -> Candidate:
    whole = candidates.from_memory(memory, "pack", vital=section == "pin")
    return evolve(whole, section=section, label=label, words=words, fields=("text",))


def _of_turn(section: Section, turn: Turn, label: str, words: str, suffix: str) -> Candidate:
    """A candidate for a turn. It holds the id and one line, so that the Manifest stays bounded too."""
    provenance = SourceProvenance(origin="v2-journal", event_type=TURN_RECORDED, occurred_at=turn.at)
    return Candidate(
        section=section,
        source=Source(
            source_id=f"turn:{turn.turn_id}", kind="turn", entity_id=turn.turn_id, provenance=provenance
        ),
        content={"turnId": turn.turn_id, "session": turn.session, "role": turn.role, "text": words},
        label=label,
        words=words,
        fields=("text",),
        suffix=suffix,
        reason="pack",
    )
