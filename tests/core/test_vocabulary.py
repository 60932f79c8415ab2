from hypothesis import given
from hypothesis import strategies as st

from ngramstore.core.vocabulary import LONG_TEXT, Vocabulary

awkward = st.text("a\0é猫\ud800\n", max_size=18) | st.text(max_size=20)


@given(st.lists(awkward, min_size=1, max_size=60))
def test_numbering_with_arrays_agrees_with_splitting(words):
    line = " ".join(words) + " "
    text = line * (2 * LONG_TEXT // len(line))
    vocabulary = Vocabulary()
    vocabulary.ids_of_text("x" * 1_000_000)  # arrays take over only after so much text
    for _ in range(2):
        assert vocabulary.spell(vocabulary.ids_of_text(text)) == text.split(" ")


def test_words_that_share_a_slot_keep_their_own_ids():
    text = " ".join(f"w{number % 150_000}" for number in range(300_000))
    vocabulary = Vocabulary()
    assert vocabulary.spell(vocabulary.ids_of_text(text)) == text.split(" ")
