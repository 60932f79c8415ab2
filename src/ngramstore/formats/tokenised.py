"""Text as a model's tokens, for programs that read its exports."""

from collections.abc import Iterator

from ngramstore.errors import InputError
from ngramstore.inputs.documents import opened
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.walk import Walk
from ngramstore.text.sentences import split_sentences
from ngramstore.text.tokens import Tokenizer, arpa_spelling

_TOKENIZER_MEMORY = 32 << 20


def tokenised_sentences(walk: Walk, options: ReadOptions, kind: str, lowercase: bool) -> Iterator[str]:
    """Files that cannot be read are reported at the end, after the others' sentences."""
    tokenizer = Tokenizer(kind, lowercase, _TOKENIZER_MEMORY)
    for file in walk:
        try:
            with opened(file, options, kind) as reader:
                for block in reader.blocks():
                    yield from arpa_spelling(tokenizer.sentences(split_sentences(block))).split("\n")[:-1]
        except (OSError, InputError) as error:
            walk.report.fail_file(file, error)
    if walk.report.failures:
        raise InputError("\n".join(walk.report.failures))
