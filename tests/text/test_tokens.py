import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ngramstore.text.characters import normalise
from ngramstore.text.cutting import cut_words
from ngramstore.text.tokens import Tokenizer, literal

WHOLE = """don't don’t well-known 3.14 1,000 10:30 Mr. mrs. U.S. e.g. J. https://example.com/a?b=1&c=(2) www.example.org
ann.lee+x@example.co.uk @name #tag <@123> <@!123> <#9> <:blob:456> :) :-( ;) <3 :smile: 👍🏽 👨‍👩‍👧 🇯🇵 1️⃣ नमस्ते snake_case
AT&T ... -- -5 مرحبا Привет 한국어 'tis !vote /kick :c ~~yes~~ *truly* g(y) 5'9" 2) w/ 🎉🎉🎉 so...why %s
<!channel> :-1: :tada::+1: /dev/null --force M.Sc. ¯\\_(ツ)_/¯""".split()  # noqa: SIM905


def tokens(text, kind="words", lowercase=False):
    return Tokenizer(kind, lowercase).tokens(text)


@pytest.mark.parametrize("token", WHOLE)
def test_these_are_one_token(token):
    assert tokens(f"so {token} then") == ["so", token, "then"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"Stop," he said.', '" Stop , " he said .'),
        ("(see https://example.com/x).", "( see https://example.com/x ) ."),
        ("well--no", "well -- no"),
        ("_very_ good", "_ very _ good"),
        ("so do I.", "so do I ."),
        ("(nice:) !vote, g(y).", "( nice:) !vote , g(y) ."),
        ("[Ann]'s (2) $5", "[Ann]'s ( 2 ) $ 5"),
        ("\ue000 \ue000, (\ue000).", "\ue000 \ue000 , ( \ue000 ) ."),
        ("猫がいる。OKだ", "猫 が い る 。 OK だ"),
        ("ไม้", "ไ ม้"),
        ("a\0b\x07c\u00a0d\u200be", "a b c d e"),
        ("co\u00adop \x1b[31mred\x1b[0m", "coop red"),
        ("a <s> </s> <unk> \\<s>", "a \\<s> \\</s> \\<unk> \\\\<s>"),
    ],
)
def test_words_and_marks_come_apart(text, expected):
    assert tokens(text) == expected.split()


def test_chars_spells_its_space_and_keeps_marks_with_their_letter():
    assert tokens(" a  bि ", "chars") == ["a", "<space>", "bि"]


def test_markers_are_escaped_after_lowercasing_and_read_back():
    assert tokens("<S>", "whitespace", lowercase=True) == ["\\<s>"]
    assert [literal(token, "whitespace") for token in ("\\<s>", "\\\\</s>", "\\n")] == ["<s>", "\\</s>", "\\n"]


@pytest.mark.parametrize("kind", ["words", "whitespace"])
@pytest.mark.parametrize("word", ["A" * 1000, "é" * 300, "𝒜" * 64])
def test_a_long_token_is_split_and_nothing_is_lost(kind, word):
    parts = tokens(word, kind)
    assert "".join(parts) == word
    assert max(len(part.encode()) for part in parts) in range(252, 256)


@settings(max_examples=300)
@given(
    st.text(st.characters(codec=None), max_size=30), st.sampled_from(["words", "whitespace", "chars"]), st.booleans()
)
def test_any_text_gives_tokens_that_both_databases_can_key(text, kind, lowercase):
    found = tokens(text, kind, lowercase)
    assert found == tokens(unicodedata.normalize("NFD", text), kind, lowercase)
    for token in found:
        assert token not in ("<s>", "</s>", "<unk>")
        assert min(token) > " " and len(token.encode()) <= 256
        assert "Cc" not in map(unicodedata.category, token)


@settings(max_examples=200)
@given(st.text("a<s>.A \n\0\r\u0301", max_size=20), st.sampled_from(["words", "whitespace", "chars"]))
def test_a_querys_tokens_are_those_that_ingesting_gives(text, kind):
    assert tokens(text, kind) == Tokenizer(kind, False).lines(normalise(text).replace("\n", " ")).split()


@settings(max_examples=1000)
@given(
    st.lists(
        st.sampled_from(["mr", "St", "I", "a", "J", "www", "dog", "12", "--", *".,;:!?\"'-"]), min_size=1, max_size=5
    )
)
def test_the_shortcut_for_plain_words_agrees_with_the_pattern(parts):
    assert tokens("".join(parts)) == cut_words("".join(parts))
