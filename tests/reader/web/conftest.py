from contextlib import ExitStack
from pathlib import Path

import pytest

from jobtape import Archive
from tests.support.browser import chromium, watched
from tests.support.showcase import record_saver, showcase


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Shared between tests, so only for reading. Its path needs quoting in a shell."""
    folder = tmp_path_factory.mktemp("showcase")
    store = showcase(folder / "it's a store")
    record_saver(store.url, folder / "first", "--lr=0.1", "--password", "made-up-password")
    record_saver(store.url, folder / "second", "--lr=0.01")
    return store


@pytest.fixture(scope="session")
def first_outputs(archive):
    """What _local/saver@1 left on its disk."""
    return Path(archive.url).with_name("first") / "out"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def viewer(archive):
    """Under a prefix, so that a link which lacks it counts as a foreign request."""
    with Archive(archive.url).serve(port=0, path_prefix="/tapes") as running:
        yield running


@pytest.fixture
def serve():
    """Starts a viewer that outlives the test's pages, whose requests would otherwise fail."""
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(Archive(url).serve(port=0, **options))


@pytest.fixture
def own_viewer(store, serve):
    """Of the test's own store."""
    return serve(store.url)


@pytest.fixture
def visit(browser, serve, request):
    """Opens a path of a viewer, by default the shared one, in a new and watched page."""
    with ExitStack() as stack:

        def new_page(path, viewer=None, **settings):
            home = (viewer or request.getfixturevalue("viewer")).url
            page = stack.enter_context(watched(browser, home, **settings))
            page.goto(home + path)
            return page

        yield new_page
