import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ngramstore.text import blocks
from ngramstore.text.sentences import is_hard_wrapped, split_sentences
from tests.corpora import HARBOUR

PROSE = HARBOUR.read_text()


def split(pieces, how="sentences"):
    lines = "\n".join(map(split_sentences, blocks.stream_blocks(pieces, how))).split("\n")
    return [line.strip() for line in lines if line.strip()]


@pytest.mark.parametrize(
    "marked",
    [
        "One.| Two!| Three?| Four",
        "Mr. J. K. Smith saw the U.S. flag at 3.14 p.m. sharp.| So did I.| Then No. 5 left.",
        '"Stop!" he said.| "Why?"| She left.',
        "Oh! how nice.| Well... maybe . . . .| Or not.",
        "hi!| how are you?| fine.| ok",
        "He got a Ph.D. in law.| She has an M.Sc.| Both teach.",
        "Wir essen z. B. Brot, d. h. wenig.| Plan b.| Gut.",
        "Он спит, т. е. занят, и т. д.| Потом ушёл.",
        "Кот спит дома.| Пёс спит тут.",
        "— Ты где? — спросил он.",
        "猫だ。|「犬か？」と聞いた。|「はい。」|終わり",
        "他说：“好。”|“走吧！”",
        "यह घर है।| वह कौन है?",
        "هل أنت هنا؟| نعم.",
        "1. Buy tea, milk, etc. and go.| See example.com/a?b now.",
    ],
)
def test_sentences_end_where_marked(marked):
    assert split([marked.replace("|", "")]) == [part.strip() for part in marked.split("|")]


def test_each_way_of_splitting():
    text = "one two\nthree. Four\n\nfive"
    assert split([text]) == ["one two", "three.", "Four", "five"]
    assert split([text], "prose") == ["one two three.", "Four", "five"]
    assert split([text], "lines") == ["one two", "three. Four", "five"]


@pytest.mark.parametrize("width", [45, 72, 100])
def test_wrapping_a_book_does_not_change_its_sentences(width):
    paragraphs = [" ".join(paragraph.split()) for paragraph in PROSE.split("\n\n")]
    wrapped = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in paragraphs)
    assert split([wrapped]) == split(["\n".join(paragraphs)])


@pytest.mark.parametrize(
    "text",
    [
        "emma\nolivia\nava\n" * 50,
        "\n".join(split([PROSE])),
        "\n".join(sentence.lower().rstrip(".") for sentence in split([PROSE])),
        "".join(f"12:00:{second:02} worker finished its job. queue has {second} more items\n" for second in range(60)),
    ],
    ids=["names", "a sentence a line", "chat", "log"],
)
def test_lists_chats_and_logs_are_not_taken_for_wrapped_prose(text):
    assert not is_hard_wrapped(text)


@given(size=st.integers(1, 3000), text=st.sampled_from([PROSE, " ".join(PROSE.split()), PROSE.replace("\n\n", "\n")]))
def test_sentences_do_not_depend_on_buffers_or_blocks(size, text):
    whole = split([text], "prose")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_CHARS", 200)
        patch.setattr(blocks, "MAX_SENTENCE_CHARS", 900)
        assert split((text[start : start + size] for start in range(0, len(text), size)), "prose") == whole


def test_an_endless_line_is_cut_at_a_space_at_the_limit():
    found = split(["word " * 500_000], "lines")
    assert [len(sentence.split()) for sentence in found] == [200_000, 200_000, 100_000]
