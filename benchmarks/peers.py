"""The peers, each given its best case: text that is already tokenised."""

import shlex
import shutil
import sys

from benchmarks import timing

KENLM_PROGRAMS = all(map(shutil.which, ("lmplz", "build_binary", "query")))


def kenlm_build(tokens, order=4, *options):
    """Leaves the model beside the tokens, as .arpa and .binary."""
    timing.into_file_cache([tokens])
    estimate = f'lmplz -o {order} -S 1G -T "$1.tmp" {shlex.join(options)} < "$1" > "$1.arpa"'
    script = f'{estimate} && build_binary "$1.arpa" "$1.binary"'
    return timing.process("sh", "-c", script, "sh", tokens)


def kenlm_estimate(tokens, arpa):
    return timing.process("sh", "-c", 'lmplz -o 4 -S 1G -T "$1.tmp" < "$1" > "$2"', "sh", tokens, arpa)


def kenlm_query(tokens, held_out):
    return timing.process("sh", "-c", 'query -v summary "$1.binary" < "$2"', "sh", tokens, held_out)


def markovify_model(tokens):
    import markovify

    sentences = [line.split() for line in tokens.read_text("utf-8").splitlines()]
    return markovify.Text(None, state_size=3, parsed_sentences=sentences)


def markovify_first_sentence(json_path):
    program = "import sys, markovify; print(markovify.Text.from_json(open(sys.argv[1]).read()).chain.walk())"
    return timing.process(sys.executable, "-c", program, json_path)


def nltk_fit(tokens):
    program = """if True:
        import sys
        from nltk.lm import KneserNeyInterpolated, preprocessing
        lines = [line.split() for line in open(sys.argv[1], encoding="utf-8")]
        KneserNeyInterpolated(4).fit(*preprocessing.padded_everygram_pipeline(4, lines))"""
    return timing.process(sys.executable, "-c", program, tokens)
