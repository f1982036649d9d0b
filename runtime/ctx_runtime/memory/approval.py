"""Approve rules, and check that a rule is approved.

A rule is given to the model as an instruction, so only the user may activate one. A flag on the record would
not do: anything in a project's folder, the journal included, may have come with a clone. The approval is
therefore an HMAC of the rule's id, text, scope, applicability, triggers, guards and expiry, and of the
store's id, under a key in the user's own folder. Changing any of those, or copying the rule to another store
or user, invalidates it.

This guards against cloned files and an agent's mistakes. It does not stop a hostile process of the same user,
which can read the key.
"""

import hmac
import os

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.system import make_folder, open_private, read_file, sync_file
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.memory import RULE, Memory, type_of
from ctx_runtime.model.provenance import PERSONAL_CHANNELS
from ctx_runtime.store.home import home
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.index.reader import Reader

_KEY_BYTES = 32
_SEALED_KEYS = ("scope", "scopeId", "applicability", "triggers", "expiresAt")


def by_a_person(caller: Caller) -> bool:
    return caller.channel in PERSONAL_CHANNELS


def is_active_rule(store: Reader, memory: Memory) -> bool:
    if type_of(memory) != RULE or memory.status != "verified" or not memory.local_approval:
        return False
    key = _read_key()
    return key is not None and memory.local_approval == _seal(store, memory, key)


def awaits_approval(store: Reader, memory: Memory) -> bool:
    """Whether the record is a verified rule that has no valid approval in this store."""
    return type_of(memory) == RULE and memory.status == "verified" and not is_active_rule(store, memory)


def approved(store: Reader, rule: Memory) -> Memory:
    """The rule with its approval attached. Call it only on a person's request."""
    return rule.with_approval(_seal(store, rule, _read_key() or _make_key()))


def _seal(store: Reader, rule: Memory, key: bytes) -> str | None:
    if (identity := read_identity(store.project.layout)) is None:
        return None
    record = to_json(rule)
    # A rule with no guards adds nothing here, so an approval from a release that knew none still holds.
    sealed = content_hash(
        [identity.store_id, rule.key, rule.text, *map(record.get, _SEALED_KEYS), *rule.guards]
    )
    return "1:" + hmac.new(key, sealed.encode(), "sha256").hexdigest()[:32]


def _key_file() -> str:
    return os.path.join(home(), "rules.key")


def _read_key() -> bytes | None:
    try:
        key = (read_file(_key_file()) or b"")[:_KEY_BYTES]
    except OSError:
        return None
    return key if len(key) == _KEY_BYTES else None


def _make_key() -> bytes:
    """Create the key. It appends, so two processes that race both read back the same first bytes."""
    try:
        make_folder(home(), 0o700)
        with open(open_private(_key_file(), os.O_WRONLY | os.O_CREAT | os.O_APPEND), "wb", 0) as file:
            file.write(os.urandom(_KEY_BYTES))
            sync_file(file.fileno())
        return (read_file(_key_file()) or b"")[:_KEY_BYTES]
    except OSError as error:
        raise Unavailable(
            f"a rule is approved with {_key_file()}, which cannot be used ({error.strerror}); "
            "run this outside any sandbox"
        ) from None
