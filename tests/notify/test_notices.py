import re

from hypothesis import given
from hypothesis import strategies as st

from streamids.notify.notices import alert_notice, digest_notice, inert
from tests.notify.receivers import alert

PIECES = ["<!here>", "@all", "[a](b)", "://", "evil", ".", "com", "\r\n", "\x1b[2J", "`", "&lt;", "\u202e"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_no_text_becomes_a_line_a_tag_a_mention_or_a_link(text):
    hostile = alert(1, title=text, summary=text, site=text, id=text)
    for notice in (alert_notice(hostile, None), digest_notice([hostile, hostile], None)):
        for line in (notice.title, *notice.lines):
            assert line.isprintable()
            assert not re.search(r"[<>@`&]|://|[a-z]\.[a-z]|\]\(", line)


def test_addresses_and_numbers_stay_as_they_are():
    text = "10.0.0.5 sent 1.5 MB to 2001:db8::1 on tcp/443. It was answered."
    assert inert(text) == text


def test_an_alert_links_to_its_place_on_the_page():
    assert alert_notice(alert(1), "https://ids.test/").lines[-1] == "https://ids.test/#alerts/alert-1"


def test_a_digest_leads_with_the_most_severe_and_counts_the_rest():
    notice = digest_notice([*(alert(number, "medium") for number in range(30)), alert("x", "critical")], None)
    assert notice.title == "31 alerts: 1 critical, 30 medium"
    assert (notice.lines[0], notice.lines[-1]) == ("Critical: About x", "and 21 more")
