"""Whatever index uv can reach is listed, and a fault on the way is never news about a release."""

import contextlib
import os
import re
import shutil
import subprocess
from unittest import mock

import certifi
import pytest

from apiwitness.environments import index_access
from apiwitness.environments.indexes import find_sources
from apiwitness.environments.installer import Resolver
from apiwitness.environments.interpreters import own_interpreter
from apiwitness.environments.releases import find_releases
from apiwitness.environments.uv import InstallError, uv_program
from apiwitness.manifests.config.models import Limits
from apiwitness.manifests.config.settings import load_settings
from apiwitness.support.errors import CouldNotFindOut
from tests.support.index import Index
from tests.support.proxy import Proxy


def listed(project, **options):
    with mock.patch.dict(os.environ, project.env, clear=True):
        return find_releases("lib", load_settings(folder=project.folder, **options))


def resolved(project):
    with mock.patch.dict(os.environ, project.env, clear=True):
        sources = find_sources(load_settings(folder=project.folder))
        return Resolver(own_interpreter(), sources, project.wheels, 60).lock(["lib"]).versions


def agrees_with_uv(project):
    return str(listed(project)[-1].version) == resolved(project)["lib"]


@pytest.fixture
def served(project, index):
    index.add("lib", "1.0", "", uploaded="2021-02-03T04:05:06Z")
    project.source = []
    project.env.update(UV_DEFAULT_INDEX=index.url, UV_HTTP_RETRIES="0")
    project.env["UV_CREDENTIALS_DIR"] = str(project.base / "credentials")
    return index


def test_credentials_from_uv_auth_login(project, served):
    served.credentials = "me:pass"
    with pytest.raises(CouldNotFindOut, match="Check your credentials"):
        listed(project)
    login = [
        uv_program(),
        "auth",
        "login",
        "-q",
        served.url,
        "--username",
        "me",
        "--password",
        "pass",
    ]
    subprocess.run(login, env=project.env, check=True)
    assert agrees_with_uv(project)


@pytest.mark.parametrize("has_user", [True, False])
def test_credentials_from_a_keyring(project, served, has_user):
    served.credentials = "me:pass"
    project.write(
        "../bin/keyring", '#!/bin/sh\ncase "$*" in *creds) echo me;; esac\necho pass'
    ).chmod(0o755)
    project.env["PATH"] = f"{project.base / 'bin'}{os.pathsep}{project.env['PATH']}"
    del project.env["UV_DEFAULT_INDEX"]
    url = served.url.replace("//", "//me@") if has_user else served.url
    always = "" if has_user else 'authenticate = "always"'
    project.write(
        "uv.toml",
        f'keyring-provider = "subprocess"\n[[index]]\nurl = "{url}"\ndefault = true\n{always}',
    )
    assert agrees_with_uv(project)


def test_an_indexs_ignored_error_codes(project, served, tmp_path):
    strict = Index(tmp_path / "strict")
    strict.faults["/simple/"] = [403] * 99
    project.write("uv.toml", f'[[index]]\nurl = "{strict.url}"')
    with pytest.raises(CouldNotFindOut, match="answered 403"):
        listed(project)
    project.write("uv.toml", f'[[index]]\nurl = "{strict.url}"\nignore-error-codes = [403]')
    assert agrees_with_uv(project)
    strict.close()


@pytest.fixture
def private(project, tmp_path):
    """An index whose certificate is from `authority.pem`, on a machine that trusts no such."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")

    def issue(name, *options):
        common = f"req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name}"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(
            ["openssl", *common.split(), *files, *options],
            cwd=tmp_path,
            check=True,
            capture_output=True,
        )

    issue("authority", "-addext", "keyUsage=keyCertSign")
    extensions = ("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE")
    issue("server", "-CA", "authority.pem", "-CAkey", "authority.key", *extensions)
    both = tmp_path / "both.pem"
    both.write_bytes(
        (tmp_path / "server.key").read_bytes() + (tmp_path / "server.pem").read_bytes()
    )
    server = Index(tmp_path / "served", certificate=both)
    server.add("lib", "1.0", "")
    inherited = [name for name in project.env if re.search("(?i)_cert|_ca_bundle|_proxy", name)]
    project.env = {name: value for name, value in project.env.items() if name not in inherited}
    project.env.update(UV_DEFAULT_INDEX=server.url, UV_HTTP_RETRIES="0", UV_NO_CACHE="1")
    project.env["PIP_CONFIG_FILE"] = str(project.write("pip.conf", "[global]\ncert = none"))
    yield server
    server.close()


def test_an_own_authority_and_an_insecure_host(project, private, tmp_path):
    for reach in (listed, resolved):
        with pytest.raises((CouldNotFindOut, InstallError), match="Point SSL_CERT_FILE"):
            reach(project)
    authority = str(tmp_path / "authority.pem")
    for variables in (
        *({name: authority} for name in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "PIP_CERT")),
        {"REQUESTS_CA_BUNDLE": authority, "SSL_CERT_FILE": certifi.where()},
        *({name: "127.0.0.1"} for name in ("UV_INSECURE_HOST", "PIP_TRUSTED_HOST")),
    ):
        with mock.patch.dict(project.env, variables):
            assert agrees_with_uv(project), variables


def test_a_proxy_of_uv_or_pip_carries_listing_and_installing(project, private, tmp_path):
    def is_used():
        counts = []
        for reach in (listed, resolved):
            proxy.tunnels.clear()
            assert reach(project)
            counts.append(bool(proxy.tunnels))
        return counts

    trust = f"[global]\ncert = {tmp_path / 'authority.pem'}\n"
    with Proxy("me:hunter22") as proxy:
        project.write("pip.conf", f"{trust}proxy = {proxy.url}")
        assert is_used() == [True, True]
        project.write("pip.conf", trust)
        with mock.patch.dict(project.env, https_proxy=proxy.url):
            assert is_used() == [True, True]
        project.write("uv.toml", f'https-proxy = "{proxy.url}"\nno-proxy = ["127.0.0.1"]')
        assert is_used() == [False, False]
        project.write("uv.toml", f'https-proxy = "{proxy.url}"')
        assert is_used() == [True, True]
        project.source = []
        assert project.ask("run", "lib").releases["1.0"]["verdict"] == "compatible"
        project.write("uv.toml", f'https-proxy = "{proxy.url.replace("me:", "you:")}"')
        error = project.cli("run", "other").error
        assert "through the proxy" in error and "hunter22" not in error


def test_a_plain_index_is_reached_through_the_http_proxy_of_uv_toml(project, served, tmp_path):
    with contextlib.closing(Index(tmp_path / "proxy")) as proxy:  # it answers for any address
        proxy.uploads = served.uploads
        project.env = {k: v for k, v in project.env.items() if not k.lower().endswith("_proxy")}
        project.write("uv.toml", f'http-proxy = "{proxy.url.removesuffix("/simple")}"')
        assert agrees_with_uv(project)
    assert served.requests == [] and f"{served.url}/lib/" in proxy.requests


def test_upload_times_in_html(project, served):
    served.html_only = True
    assert listed(project)[0].uploaded().isoformat() == "2021-02-03T04:05:06+00:00"


def test_find_links_and_a_relative_cache_in_uvs_settings(project, served):
    project.wheel("lib", "2.0", "")
    project.write("uv.toml", 'find-links = ["../wheels"]')
    project.env["UV_CACHE_DIR"] = "relative"
    assert list(project.ask("run", "lib>1").releases) == ["2.0"]
    assert list((project.folder / "relative").glob("archive-*/*/lib"))


def test_the_best_match_strategy_lists_every_index(project, served, tmp_path):
    other = Index(tmp_path / "other")
    other.add("lib", "0.5", "")
    project.env["UV_INDEX"] = other.url
    assert (len(listed(project)), agrees_with_uv(project)) == (1, True)
    project.env["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    assert (len(listed(project)), agrees_with_uv(project)) == (2, True)
    other.close()


@pytest.mark.parametrize("fault", ["hang", "drip"])
def test_a_request_has_a_limit_on_its_whole_time(project, served, fault, monkeypatch):
    monkeypatch.setattr(index_access, "READ_SECONDS", 0.2)
    served.faults["/simple/lib"] = fault
    with pytest.raises(CouldNotFindOut, match="did not answer in time"):
        listed(project, limits=Limits(release_seconds=1))


def test_a_proxys_page_is_not_a_package_without_releases(project, served):
    served.faults["/simple/lib"] = "proxy"
    with pytest.raises(CouldNotFindOut, match="whether a proxy answered"):
        listed(project)


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("/simple/dep", [403] * 99),
        ("/simple/dep", [401] * 99),
        ("/simple/dep", "proxy"),
        ("lib-2.0", "proxy"),
    ],
)
def test_uv_does_not_settle_for_older_versions_over_a_fault(project, served, path, fault):
    served.add("lib", "2.0", "", requires=["dep"])
    served.add("dep", "1.0", "")
    served.faults[path] = fault
    with pytest.raises(InstallError) as raised:
        resolved(project)
    assert (raised.value.transient, "127.0.0.1" in str(raised.value)) == (True, False)


def test_a_fault_is_no_news_and_leaves_the_users_table(project, served):
    served.add("lib", "2.0", "", requires=["dep"])
    served.add("dep", "1.0", "")
    page = project.write("table.md", "<!-- apiwitness:start -->\n<!-- apiwitness:end -->\n")
    night = ("run", "lib>1", "--update", "table.md")
    project.cli(*night)
    table = page.read_text()
    for path, fault in (
        ("/simple/dep", [403] * 99),
        ("/simple/dep", "proxy"),
        ("dep-1.0", "proxy"),
    ):
        served.faults = {path: fault}
        result = project.ask(*night)
        assert (result.code, [news["kind"] for news in result.package["news"]]) == (
            3,
            ["not-tried"],
        )
        assert page.read_text() == table
    served.faults = {}
    assert project.ask(*night).package["news"] == []
