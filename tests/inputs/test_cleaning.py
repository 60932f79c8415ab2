"""Markup, and the ways of writing a time."""

import pytest

from ngramstore import ArgumentError
from ngramstore.core.times import stored_time
from ngramstore.inputs.cleaning import cleaned


@pytest.mark.parametrize(
    ("kinds", "text", "left"),
    [
        ("html", "<p>It&#39;s <b>la</b>te,\nso<br>\nrun.</p><p>Now.</p>", "It's late, so\nrun.\n\nNow."),
        ("html", "<title>T</title><style>p {}</style><ul><li>a<li>b</ul><script>x()</script>", "a\n\nb"),
        ("html", "fish &amp; chips <3\nfor <@12>", "fish & chips <3\nfor <@12>"),
        ("markdown", "# Top\n\n**a** [b](http://c.example)\n~~d~~ `e_f`\n\n- g\n- h", "Top\n\na b\nd e_f\n\ng\n\nh"),
        ("markdown html", "`<b>` is <i>bold</i>", "<b> is bold"),
        ("urls", "See https://a.example/b_(c)?d=1, (www.e.example) or <http://f.example|this>.", "See, () or this."),
        ("mentions", "@ann <@!12> ask @bo@social.example or cy@mail.example", "ask or cy@mail.example"),
        ("urls markdown", "[a](http://b.example) http://c.example", "a"),
    ],
)
def test_markup_goes_and_its_text_stays(kinds, text, left):
    assert cleaned(text, kinds.split()) == left


@pytest.mark.parametrize(
    ("written", "utc"),
    [
        ("28 Feb 2025", "2025-02-28T00:00"),
        ("February 3, 2025 4:05 PM", "2025-02-03T16:05"),
        ("Wed Apr 02 18:30:00 +0000 2025", "2025-04-02T18:30"),
        ("Wed, 2 Apr 2025 18:30:00 -0700 (PDT)", "2025-04-03T01:30"),
        ("Wed, 2 Apr 2025 18:30:00 EST", "2025-04-02T23:30"),
        ("Wed, 02 Apr 2025 18:30:00 GMT", "2025-04-02T18:30"),
        ("Wed Apr 02 2025 18:30:00 GMT+0200 (Central European Summer Time)", "2025-04-02T16:30"),
        ("25.03.2025 07:08", "2025-03-25T07:08"),
        ("3/25/2025", "2025-03-25T00:00"),
        ("2025/3/4", "2025-03-04T00:00"),
    ],
)
def test_a_date_with_one_reading_needs_no_format(written, utc):
    assert stored_time(written).startswith(utc)


@pytest.mark.parametrize("written", ["03/04/2025", "25/03/24", "May 2025", "2025", "10:30", "2 Apr 2025 18:30 IST", ""])
def test_any_other_is_refused(written):
    with pytest.raises(ArgumentError, match="two ways"):
        stored_time(written)
