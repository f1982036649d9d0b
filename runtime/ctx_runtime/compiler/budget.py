"""Share a character budget among sections.

Filling it in priority order would let one long checkpoint crowd out all Memory, and fixed quotas would waste
the share of a section that has little. So there are three passes:

1. Each section fills an equal share: first its vital items, truncated if need be, then whole items in order.
2. What is left goes to whole items, by priority.
3. What is still left lengthens the truncated items, and then admits more in truncated form.

The total granted, with headings and overheads, never exceeds the budget.
"""

from collections.abc import Mapping, Sequence

from attrs import frozen


@frozen
class Claim:
    """One item's request for a part of the budget, in characters."""

    section: str
    size: int
    # The least of it that is worth showing.
    floor: int
    # Shown cut rather than not at all. The first claim of a section always is.
    vital: bool = False
    # What it costs beyond its own size, such as a line end.
    overhead: int = 0


def allocate(claims: Sequence[Claim], budget: int, headings: Mapping[str, int] | None = None) -> list[int]:
    """The chars granted to each claim, given in priority order. A heading is paid for once, if used."""
    allocation = _Allocation(claims, budget, headings or {})
    sections = list(dict.fromkeys(claim.section for claim in claims))
    for section in sections:
        members = [i for i, claim in enumerate(claims) if claim.section == section]
        vital = [i for i in members if claims[i].vital or i == members[0]]
        share = budget // len(sections)
        for waiting, i in zip(
            range(len(vital), 0, -1), sorted(vital, key=lambda i: claims[i].size), strict=True
        ):
            share -= allocation.grant(i, share // waiting, whole=False)
        for i in members:
            share -= allocation.grant(i, share, whole=True)
    for i in range(len(claims)):
        allocation.grant(i, allocation.left, whole=True)
    # Cut items first; False sorts before True.
    for i in sorted(range(len(claims)), key=lambda i: not allocation.granted[i]):
        allocation.grant(i, allocation.left, whole=False)
    if claims and not any(allocation.granted):
        allocation.grant(0, budget, whole=False, floor=1)
    return allocation.granted


class _Allocation:
    def __init__(self, claims: Sequence[Claim], budget: int, headings: Mapping[str, int]) -> None:
        self._claims = claims
        self._unpaid_headings = dict(headings)
        self.granted = [0] * len(claims)
        self.left = budget

    def grant(self, i: int, most: int, *, whole: bool, floor: int | None = None) -> int:
        """Give a claim more, spending at most `most`. Returns what was spent."""
        claim, has = self._claims[i], self.granted[i]
        fixed = 0 if has else claim.overhead + self._unpaid_headings.get(claim.section, 0)
        size = min(claim.size, has + most - fixed)
        if size <= has or size < (claim.size if whole else min(floor or claim.floor, claim.size)):
            return 0
        self._unpaid_headings.pop(claim.section, None)
        self.granted[i] = size
        self.left -= size - has + fixed
        return size - has + fixed
