"""A share with its sampling error."""

import math

_Z = 1.96


def share(count: int, total: int) -> str:
    """The share in %, with its 95% Wilson interval, which holds for small samples and near 0 or 100."""
    if not total:
        return "-"
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return f"{count / total:.0%} ({100 * max(centre - reach, 0):.0f} to {100 * (centre + reach):.0f})"
