"""The pages whose examples use real packages show what their commands print."""

import pytest

from tests.support.manual import PAGES, follow, real_date
from tests.support.project import Project

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """One store for all pages, which use the same releases."""
    return Project(tmp_path_factory.mktemp("manual"), real=True)


@pytest.mark.parametrize("page", [page for page in PAGES if real_date(page)])
def test_a_page_shows_what_its_commands_print(reader, tmp_path, page):
    reader.folder, reader.source = tmp_path, ["--as-of", real_date(page)]
    follow(reader, PAGES[page])
