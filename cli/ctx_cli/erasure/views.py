"""The text output of `ctx forget`, `ctx reconcile` and `ctx purge`."""

from typing import Any

from ctx_cli.text_layout import blocks, counted, section, table


def forgotten(result: Any) -> str:
    what = counted(result["count"], "record")
    if result["status"] == "planned":
        if not result["count"]:
            return "Nothing matches."
        listed = table([(match["id"], match["kind"], match["preview"]) for match in result["matches"]])
        return blocks(
            listed,
            section("Besides", result.get("warnings", ())),
            f"To erase {what} for good, repeat this with --confirm {result['confirmToken']}",
        )
    failed = [f"{r['place']}: {r['cause']}" for r in result["receipts"] if r["status"] == "failed"]
    places = ", ".join(r["place"] for r in result["receipts"] if r["status"] == "erased")
    return blocks(
        f"Erased {what} from: {places or 'nowhere'}." if result["receipts"] else "Nothing was left to erase.",
        section("Not yet erased; fix the cause and run `ctx reconcile`", failed),
        section("The same text is also in", result["alsoIn"]),
        section("Beyond the reach of ctx", result["beyondReach"]),
    )


def purged(result: Any) -> str:
    planned = result["status"] == "planned"
    return blocks(
        section("To remove" if planned else "Removed", result["paths"]),
        section("Host files, of which only our part goes", result["hostFiles"]),
        section("Kept", result["kept"]),
        f"This cannot be undone. To do it: ctx purge --confirm {result['confirmToken']}" if planned else None,
    )
