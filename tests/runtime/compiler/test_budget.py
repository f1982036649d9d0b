from hypothesis import given, settings
from hypothesis import strategies as st

from ctx_runtime.api.requests import Origin, prepare
from ctx_runtime.compiler.budget import Claim, allocate
from ctx_runtime.compiler.manifest import validate_manifest_identity
from ctx_runtime.operations.execution import run_read, run_writes
from ctx_runtime.text.strings import chars, well_formed
from projects import opened

CLAIMS = st.lists(
    st.builds(
        Claim,
        st.sampled_from("abc"),
        st.integers(1, 300),
        st.integers(1, 40),
        st.booleans(),
        st.integers(0, 2),
    ),
    max_size=12,
)
ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=200).map(lambda text: f"needle {text}")


@given(CLAIMS, st.integers(0, 2000))
def test_nothing_is_overspent_and_nothing_is_cut_that_need_not_be(claims, budget):
    def cost(sizes):
        shown = [(claim, size) for claim, size in zip(claims, sizes, strict=True) if size]
        return sum(size + claim.overhead for claim, size in shown) + 7 * len(
            {claim.section for claim, _ in shown}
        )

    granted, whole = allocate(claims, budget, dict.fromkeys("abc", 7)), [claim.size for claim in claims]
    assert cost(granted) <= budget
    assert (granted == whole) == (cost(whole) <= budget)


def test_a_long_first_section_leaves_the_others_their_share():
    assert allocate([Claim("task", 5000, 20), Claim("memory", 60, 20), Claim("memory", 70, 20)], 400) == [
        270,
        60,
        70,
    ]


def test_whole_items_are_preferred_to_cut_ones():
    assert allocate([Claim("a", 40, 20), Claim("a", 500, 20), Claim("a", 50, 20)], 100) == [40, 0, 50]


def test_any_unicode_stays_within_any_budget(project):
    caller = Origin(worktree=str(project.root), cwd=str(project.root), channel="api").caller()
    ids = iter(range(10**6))

    def request(name, **arguments):
        return prepare(str(next(ids)), name, arguments, caller)

    with opened(project) as store:

        @settings(max_examples=60)
        @given(ANY_TEXT, st.lists(ANY_TEXT, max_size=3), st.integers(0, 900))
        def check(text, pending, budget):
            saving = request(
                "context.checkpoint", new=True, title=text, progressSummary=text, pendingTasks=pending
            )
            saved, learned = run_writes(store, [saving, request("memory.learn", statement=text)])
            verifying = request(
                "memory.govern", kind="knowledge", id=learned.unwrap()["knowledgeId"], transition="verify"
            )
            run_writes(store, [verifying])[0].unwrap()
            asked = {"contextId": saved.unwrap()["context"]["id"], "query": "needle", "maxChars": budget}
            manifest = run_read(store.index, request("manifest.compile", **asked)).json
            assert chars(manifest["text"]) == manifest["budget"]["usedChars"] <= budget
            assert manifest["text"] == well_formed(manifest["text"])
            assert validate_manifest_identity(manifest)
            oriented = run_read(store.index, request("context.orient", **asked)).json
            summary = oriented["resumeSummary"]
            shown = [summary["progressSummary"], *summary["pendingTasks"]]
            assert (
                sum(
                    map(
                        chars,
                        shown + [hit["knowledge"]["statement"] for hit in oriented["knowledge"]["hits"]],
                    )
                )
                <= budget
            )

        check()
