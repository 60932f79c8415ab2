import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ngramstore.text.joining import Joiner, Opening
from ngramstore.text.tokens import Tokenizer


def rejoined(*texts, prompt=""):
    tokenizer = Tokenizer("words", False)
    return [Joiner("words").join(tokenizer.tokens(text), Opening(prompt, tokenizer.tokens(prompt))) for text in texts]


SOUND = [
    '"Well," he said, "it is (I think) _very_ odd--no?"',
    "“It’s the dogs’ bowl,” said Mr. Lee; ‘yes.’",
    "'Go home,' said the boys' mother.",
    "It costs $5, or 10% of 1,000.",
    "他说：“好，走吧！”",
    "「猫だ」とOKした。",
    "Но главное — о «женщинах».",
    "»Was ist mit mir geschehen?« dachte er.",
    "„Ja“, sagte sie.",
    "यह घर है।",
    "nice <:blob:456> :) @ann",
    "¿Qué tal?",
    'She said, "hello there," and left.',
    'He said: "no" and left.',
    "It is 5 € or 20°C in C++ and .NET, pre- and post-war.",
]


def test_sound_prose_comes_back_as_it_was():
    assert rejoined(*SOUND) == SOUND


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        ('"Go home.', '"Go home."'),
        ('Go home."', "Go home."),
        ('Stop," he said.', '"Stop," he said.'),
        ('Well," he said, "it is.', '"Well," he said, "it is."'),
        ('_Good_ night!" said he.', '"_Good_ night!" said he.'),
        ("Stop!’ Alice said.", "‘Stop!’ Alice said."),
        ("(a [b) c", "(a [b]) c"),
        ("dog) b”", "dog b"),
        ("(see g(y", "(see g(y))"),
        ("「猫だ。", "「猫だ。」"),
    ],
)
def test_quotes_and_brackets_are_mended(broken, mended):
    assert rejoined(broken) == [mended]


@pytest.mark.parametrize(
    "typed",
    [
        "type !vote to join",
        "use /kick on him",
        "it rained :c",
        "run `du -sh` there",
        "~~maybe~~ never",
        "I *truly* did, *more or less.*",
        "so g(y) grows (as h(y) does).",
        'she is 5\'9" now, and grew 3" since',
        '"I am 30" is all he said (on page 12).',
        "2) no",
        "tea w/ lemon / milk and/or honey",
        "yay 🎉🎉🎉 done👍",
        "so...why",
        "...so?",
        "after %s seconds",
        'like a parrot. "Same to you!" Cheers.',
        "<!here> lunch :tada: :+1:",
        'he wrote:"go home" and left (sadly :( I think)',
        "it was 20$ in the '90s, no kiddin'.",
        "他用g(y)说：“好”“走”了🎉🎉",
    ],
)
def test_text_comes_back_as_it_was_typed(typed):
    assert rejoined(typed) == [typed]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(["dog", "7", "é", "🎉", *"!?.,:;/*~%$+=<>@#&^|\\"]), max_size=5), st.integers(0, 5))
def test_a_word_with_any_symbols_around_it_comes_back(parts, place):
    typed = "so " + "".join([*parts[:place], "cat", *parts[place:]]) + " then"
    assume("**" not in typed)  # that is a pair's half, which joining mends
    assert rejoined(typed) == [typed]


def test_a_prompt_stays_as_typed_and_its_quotes_are_closed():
    assert rejoined("go .", "", 'no " .', prompt='He said , "') == [
        'He said , "go."',
        'He said , ""',
        'He said , "no".',
    ]


def test_inches_in_a_prompt_open_no_quotation():
    assert rejoined("tall .", prompt='He is 6"') == ['He is 6" tall.']


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'()[]"“”「」,.', "dog", "Cat"]), max_size=12))
def test_whatever_the_tokens_the_marks_balance_and_the_words_stay(tokens):
    [text] = rejoined(" ".join(tokens))
    stack = []
    for mark in text:
        if stack and mark == stack[-1]:
            stack.pop()
        elif mark in '(["“「':
            stack.append(')]"”」'['(["“「'.index(mark)])
        else:
            assert mark not in ")]”」", text
    assert not stack, text
    assert text.count("dog") == tokens.count("dog") and "  " not in text
