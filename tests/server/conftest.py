from contextlib import ExitStack, closing

import pytest

from tests.server.running import Server


def _starter():
    with ExitStack() as stack:
        yield lambda *arguments, **keywords: stack.enter_context(closing(Server(*arguments, **keywords)))


@pytest.fixture
def serve():
    """`serve(db, *flags, token=...)` starts `ngramstore serve`, and gives a `Server` with its `url`."""
    yield from _starter()


@pytest.fixture(scope="module")
def serve_for_module():
    """The same, for a server that a file's tests share."""
    yield from _starter()
