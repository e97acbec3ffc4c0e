import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from locolib.formats.decimals import format_rows

AWKWARD = st.sampled_from([-0.0, -4e-7, -6e-7, 999.9999996, -1000.0, 1001.000001, 999999.9999996, 1e30])


@given(
    arrays(float, st.tuples(st.integers(0, 3), st.integers(0, 4)), elements=st.floats(-2e3, 9e5) | AWKWARD)
)
def test_rows_read_as_python_would_format_them(rows):
    expected = [" ".join(f"{value:z.6f}" for value in np.round(row, 6)).encode() for row in rows]
    assert format_rows(rows) == expected
