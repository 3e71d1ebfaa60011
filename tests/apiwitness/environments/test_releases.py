from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.version import Version

from apiwitness.environments.releases import ReleaseFile, group_releases, select_releases
from apiwitness.support.errors import InputError

versions = st.builds(
    "{}.{}{}".format, st.integers(0, 2), st.integers(0, 11), st.sampled_from(["", ".post1", "a1"])
)


@given(st.dictionaries(versions, st.booleans()))
def test_a_range_holds_the_standing_final_releases_in_version_order(yanked):
    yanked["1.5"] = False
    files = [
        ReleaseFile(filename=f"lib-{version}.tar.gz", version=version, yanked=yanked[version])
        for version in yanked
    ]
    chosen = select_releases(Requirement("lib>=1,<2"), group_releases(files), (), None)
    expected = [v for v in yanked if v.startswith("1.") and "a" not in v and not yanked[v]]
    assert [str(release.version) for release in chosen] == sorted(expected, key=Version)


def test_a_package_with_only_pre_releases_has_those():
    files = [ReleaseFile(filename="lib-0.1b0.tar.gz", version="0.1b0")]
    assert len(select_releases(Requirement("lib"), group_releases(files), (), None)) == 1


def test_a_named_release_is_refused_as_of_a_time_before_any():
    uploaded, earlier = (datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2000))
    files = [ReleaseFile(filename="lib-1.0.tar.gz", version="1.0", uploaded=uploaded)]
    with pytest.raises(InputError, match="is not a release of lib as of 2000-01-01"):
        select_releases(Requirement("lib"), group_releases(files), ["1.0"], earlier)
