"""Starts the program."""

import signal


def main() -> None:
    # Loading takes a moment, and until it is done there is nothing to clean up: Ctrl-C may simply end the process.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from ngramstore.cli.main import main as program

    program()


if __name__ == "__main__":
    main()
