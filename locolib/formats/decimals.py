"""Rows of numbers as text, several times faster than formatting each."""

import numpy as np
from jaxtyping import Float

_THOUSAND = range(1000)
# Four bytes for each group of three digits; the zero bytes that pad them are deleted at the end.
_WHOLE = np.array([b"%d" % n for n in _THOUSAND] + [b"-%d" % n for n in _THOUSAND], "S4").view(np.uint32)
_FIRST = np.array([b".%03d" % n for n in _THOUSAND], "S4").view(np.uint32)
_SECOND = np.array([b"%03d " % n for n in _THOUSAND], "S4").view(np.uint32)
_MORE = np.array([b"%03d" % n for n in _THOUSAND] + [b""], "S4").view(np.uint32)


def format_rows(rows: Float[np.ndarray, "row column"]) -> list[bytes]:
    """Each row as `%.6f` would write it, with spaces between and no negative zero."""
    rows = rows.astype(float).round(6) + 0.0
    if not rows.size or not np.abs(rows).max() < 1e6:
        return [b" ".join([b"%.6f"] * len(row)) % tuple(row) for row in rows.tolist()]
    whole, millionths = np.divmod(np.rint(np.abs(rows) * 1e6).astype(np.int64), 10**6)
    (thousands, ones), (first, second) = np.divmod(whole, 1000), np.divmod(millionths, 1000)
    large = thousands > 0
    lead, more = np.where(large, thousands, ones) + 1000 * (rows < 0), np.where(large, ones, 1000)
    text = np.stack([_WHOLE[lead], _MORE[more], _FIRST[first], _SECOND[second]], -1)
    return [row.tobytes().translate(None, b"\0")[:-1] for row in text]
