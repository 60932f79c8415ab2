"""Starts the program."""

import gc
import os
import signal


def main() -> None:
    # Loading takes a moment, and until it is done there is nothing to clean up: Ctrl-C may simply end the process.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here needs its threads, which spin as NumPy loads
    gc.set_threshold(200_000)  # modules and rows are many small objects, and collecting them only costs time
    from ngramstore.cli.main import main as program

    program()


if __name__ == "__main__":
    main()
