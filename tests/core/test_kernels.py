import io
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ngramstore
from ngramstore import Store
from ngramstore.core.string_table import LINE_BREAK, StringTable
from tests.answers import answers
from tests.corpora import as_text, sentences, zipf_lines


@settings(max_examples=8)
@given(sentences, sentences, st.integers(1, 5), st.booleans())
@example([line.split() for line in zipf_lines(60)], [["w0", "new", "w1"]], 3, True)
def test_compiled_and_interpreted_runs_agree_exactly(kernels, read_whole, first, later, order, whole):
    read_whole(whole)

    def run(compiled):
        with kernels(compiled), Store(":memory:") as store:
            model, said = store.model("m", create=True, order=order, tokenizer="whitespace"), []
            store.model("other", create=True, tokenizer="whitespace").learn("a b only")
            for lines in (first, later):
                model.learn(as_text(lines), split="lines")
                said += [answers(each, " ".join(later[0])) for each in (model, store.mix({"m": 2, "other": 1}))]
                said.append(model.score_many(as_text(first + later).split("\n")))
            for format in ("arpa", "snapshot"):
                model.export(stream := io.BytesIO(), format=format)
                said.append(stream.getvalue())
            return said

    assert run(compiled=True) == run(compiled=False)


@pytest.mark.parametrize("compiled", [False, True])
@given(st.lists(st.text("aab\0é猫 \n", max_size=60), max_size=5))
@example([" ".join(f"{'long' * (number % 4)}{number % 1500}" for number in range(3000)), "x" * 9000])
def test_a_string_table_numbers_what_split_gives(kernels, compiled, texts):
    table, numbers = StringTable(), {"\n": LINE_BREAK}
    with kernels(compiled):
        for text in texts:
            pieces = filter(None, text.replace("\n", " \n ").split(" "))
            assert table.numbers(text.encode()).tolist() == [numbers.setdefault(each, len(numbers)) for each in pieces]
    assert table.strings() == list(numbers)[1:]


IN_BULK = """
import multiprocessing, os, sys
import multiprocessing.popen_fork, numba, ngramstore
from ngramstore import Store
from ngramstore.core.kernels import KERNELS, Kernel

if os.getuid() == 0:
    numba.njit(lambda: 0)()  # loads the modules that Numba needs, from a Python that others may be unable to read
    os.setgroups([])
    os.setgid(65534)
    os.setuid(65534)
assert ngramstore.__file__.startswith(os.getcwd()) and not os.access(os.path.dirname(ngramstore.__file__), os.W_OK)
model = Store("m.snapshot").model()
texts = [f"w{number % 7} w{number % 11}" for number in range(300)]

def work():
    return model.score_many(texts), model.generate_many(900, seed=1)

def compare():
    assert work() == interpreted
    assert sum(kernel.run != kernel._decide for kernel in KERNELS) >= 2

interpreted = work()
Kernel.compiling = True
compare()
worker = multiprocessing.get_context("fork").Process(target=compare)
worker.start()
worker.join()
sys.exit(worker.exitcode)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_bulk_work_compiles_in_a_read_only_install_and_runs_in_a_forked_worker(taught_once):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(name).resolve()
        shutil.copytree(
            Path(ngramstore.__file__).parent, folder / "ngramstore", ignore=shutil.ignore_patterns("__pycache__")
        )
        taught_once(zipf_lines(30, vocabulary=20), order=2).export(folder / "m.snapshot")
        before = sorted(folder.rglob("*"))
        for path in [folder, *before]:
            path.chmod(0o555)
        environment = {"HOME": str(folder / "no-home"), "PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
        environment["NUMBA_OPT"] = "0"  # compiles sooner
        done = subprocess.run(
            [sys.executable, "-c", IN_BULK], cwd=folder, env=environment, capture_output=True, text=True, timeout=300
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert sorted(folder.rglob("*")) == before
