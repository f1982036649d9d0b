from typing import Any

from ctx_cli.declare import STORE, Arguments, Remote
from ctx_ipc.client import StoreClient


class _Reconcile(Remote):
    def send(self, client: StoreClient, arguments: Arguments) -> Any:
        """One answer for the project's store and the user's, with what that asks of other projects."""
        from ctx_ipc.erasure import with_projects
        from ctx_runtime.store.home import user_place

        if not (place := user_place()).layout.initialized:
            return super().send(client, arguments)
        with StoreClient(place, "cli") as users:
            theirs = with_projects(super().send(users, arguments))
        if not client.layout.initialized:
            return theirs
        own = super().send(client, arguments)
        both = {key: own[key] + theirs[key] for key in ("count", "ids", "receipts", "alsoIn")}
        both["beyondReach"] = list(dict.fromkeys(own["beyondReach"] + theirs["beyondReach"]))
        return both | {"status": own["status"] if theirs["status"] == "purged" else theirs["status"]}


command = _Reconcile(
    "reconcile",
    "forget.reconcile",
    help="Finish a `forget` that was interrupted. It covers your own store and your other projects too.",
    example="ctx reconcile",
    view="erasure.views.forgotten",
    fails=lambda result: result["status"] == "incomplete",
    section=STORE,
)
