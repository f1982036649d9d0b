from ctx_cli.declare import Remote

command = Remote(
    "reconcile",
    "forget.reconcile",
    help="Finish a forgetting that was interrupted.",
    example="ctx reconcile",
    view="forgetting.forgotten",
    fails=lambda result: result["status"] == "incomplete",
)
