"""Strategies for property tests of geometry."""

from hypothesis import strategies as st

_spans = st.lists(st.integers(0, 1000), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.tuples(_spans, _spans).map(lambda xy: (xy[0][0] / 1000, xy[1][0] / 1000, xy[0][1] / 1000, xy[1][1] / 1000))
sizes = st.tuples(st.integers(1, 6000), st.integers(1, 6000))
