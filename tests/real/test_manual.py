"""The pages whose examples use real packages show what their commands print."""

import pytest

from tests.support.manual import PAGES, follow, real_date
from tests.support.project import Project

pytestmark = pytest.mark.real


@pytest.mark.parametrize("page", filter(real_date, PAGES))
def test_a_page_shows_what_its_commands_print(tmp_path, page):
    reader = Project(tmp_path, real=True)
    reader.source = ["--as-of", real_date(page)]
    follow(reader, PAGES[page])
