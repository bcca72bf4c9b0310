from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from streamids.alerts.figures import figures

SVG = "{http://www.w3.org/2000/svg}"


def drawn(series, buckets=()):
    alert = {"flows": 1, "series": series, "timeline": {"seconds": 60, "buckets": buckets}}
    return [ElementTree.fromstring(figure.svg) for figure in figures(alert)]


@given(st.lists(st.floats(0, 1e15).map(lambda value: round(value, 6)), min_size=1))
def test_every_value_is_a_dot_inside_the_axes_and_a_larger_one_is_higher(values):
    (svg,) = drawn({"pauses": values})
    heights = [float(dot.get("cy")) for dot in svg.iter(f"{SVG}circle")]
    by_value = [height for _, height in sorted(zip(values, heights, strict=True))]
    assert by_value == sorted(by_value, reverse=True)
    assert 0 < min(heights) <= max(heights) < float(svg.get("height"))


def test_a_name_stays_text_and_a_timeline_has_a_bar_for_each_bucket():
    name = '"><script>alert(1)</script>'
    series, timeline = drawn({name: [1, None], "empty": []}, [{"time": 60 * n, "flows": n} for n in (1, 5)])
    assert series.get("aria-label") == name
    assert not list(series.iter(f"{SVG}script"))
    assert len(list(timeline.iter(f"{SVG}rect"))) == 2
