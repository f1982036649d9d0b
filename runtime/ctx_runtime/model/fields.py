"""Field metadata that says what a record's field holds. `kinds.py` reads it.

A string field with none of these marks is text that somebody wrote, unless its name says that it is an id, a
time or a hash. So a new field is checked for secrets and found by `forget --query` without being listed.
"""

from typing import Literal

Content = Literal["text", "reference", "label", "opaque"]

# A path, a name or a piece of evidence. A user can forget by it, but other records may rightly hold it too.
REFERENCE = {"content": "reference"}
# One of a few values that many records share, such as a scope or a branch. It is only checked for secrets.
LABEL = {"content": "label"}
# Ids, hashes and encoded bytes, which look as random as a key does. Nothing inside such a field is read.
OPAQUE = {"content": "opaque"}

# Indexed for search, in the order of declaration.
SEARCHED = {"searched": 0}
# Indexed after all the others, because ranking favours the words at the start of a text.
SEARCHED_LAST = {"searched": 1}
