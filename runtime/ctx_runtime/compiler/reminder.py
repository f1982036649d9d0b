"""Decide whether an agent that is about to stop is reminded to save its work.

The reminder makes the host run one more turn, which costs the user time and tokens. So a conversation gets
one at most, and only when the next conversation would otherwise know nothing of much work.
"""

from ctx_runtime.base.settings import CAPTURE, PHASE_HINTS, RECALL_MODE, STOP_REMINDER
from ctx_runtime.compiler.hints import EDITS_DUE, checkpoint_command
from ctx_runtime.compiler.injection_log import given_to, work_since
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.conversation import REMINDER_HINT
from ctx_runtime.store.home import is_user_store
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.tasks.current import conversation_focus, working_context
from ctx_runtime.text.frame import ADVICE


def due_reminder(store: Reader, caller: Caller) -> str | None:
    settings, conversation = store.settings, conversation_focus(caller)
    is_wanted = settings[STOP_REMINDER] and settings[PHASE_HINTS] and settings[RECALL_MODE] != "manual"
    if not (is_wanted and conversation) or is_user_store(store.root):
        return None
    if settings[CAPTURE] and Turns(store).has(caller.session or ""):
        return None
    context = working_context(store, caller)
    edits = work_since(store, conversation, context.updated_at if context else "")["edit"]
    # The whole history is read, since the injection log starts afresh at a compaction.
    if edits < EDITS_DUE or any(given.hint == REMINDER_HINT for given in given_to(store, conversation)):
        return None
    return (
        f"{ADVICE}before you stop: {edits} edits are in no checkpoint, so the next conversation will not "
        f"know of them. Run {checkpoint_command(context)}, then end with your answer to the user."
    )
