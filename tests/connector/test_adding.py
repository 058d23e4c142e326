"""The ZIP, the two commands, and what becomes of the key."""

import hashlib
import shutil
import subprocess
import zipfile
from io import BytesIO

import pytest

from phpclaw_admin.operations import connectors
from phpclaw_admin.sites.connector.link import recognise
from phpclaw_admin.sites.connector.package import VERSION, build_zip
from phpclaw_admin.sites.connector.pairing import Pairing
from phpclaw_admin.store.database import db
from phpclaw_admin.store.pairings import find_pending, list_pending
from phpclaw_admin.store.sites import get_site, spec_of
from tests.cli.conftest import InProcess
from tests.support.connectors import unpack
from tests.support.local_http import LocalServer
from tests.support.servers import program

#: A digest of each version's files. A ZIP that differs needs a new VERSION, or nobody is told to upload it.
VERSIONS = {1: "588f1216222c780d"}


@pytest.fixture
def cli(core):
    return InProcess(core.home)


@pytest.fixture
def install(blog):
    """Put a ZIP on the shared blog for the length of a test."""
    plugins, installed = blog.site.folder / "wp-content/plugins", []

    def install_(file):
        with zipfile.ZipFile(file) as archive:
            archive.extractall(plugins)
            installed.append(archive.namelist()[0].partition("/")[0])
        blog.site.php(f"activate_plugin('{installed[-1]}/phpclaw-connector.php');")

    yield install_
    for folder in installed:
        blog.site.php(f"deactivate_plugins('{folder}/phpclaw-connector.php');")
        shutil.rmtree(plugins / folder)


def test_the_version_rises_with_the_files():
    digest = hashlib.sha256()
    for kind in ("wordpress", "joomla"):
        with zipfile.ZipFile(
            BytesIO(build_zip("a", Pairing(kind, "https://a.example", "00" * 32)))
        ) as archive:
            for name in archive.namelist():
                digest.update(archive.read(name))
    assert digest.hexdigest()[:16] == VERSIONS[VERSION]


@pytest.mark.parametrize("kind", ["wordpress", "joomla"])
def test_the_zip_is_valid_php_and_holds_no_secret(kind, tmp_path):
    pairing = Pairing(kind, "https://a.example", basic_auth="me:hunter2")
    files = [file for file in unpack(pairing, tmp_path).rglob("*") if file.is_file()]
    text = "".join(file.read_text() for file in files)
    assert pairing.public_key.hex() in text
    assert not any(secret in text + repr(pairing) for secret in (pairing.key, "hunter2", "{{"))
    for file in (file for file in files if file.suffix == ".php"):
        subprocess.run([program("php"), "-l", file], check=True, capture_output=True)


def test_from_zip_to_answer_with_a_new_secret_key_and_a_restore_at_each_step(cli, blog, install, tmp_path):
    def moved(earlier, name):
        for _ in range(2):
            earlier.ok("rotate-key")
        earlier.ok("backup", tmp_path / f"{name}.zip")
        (later := InProcess(tmp_path / name)).ok("restore", tmp_path / f"{name}.zip")
        return later

    url, out = blog.proxy.origin, tmp_path / "connector.zip"
    assert "phpclaw site connector blog" in cli.fails("site", "add", "blog", "--url", url)
    cli.ok("site", "connector", "blog", "--url", url, "--cms", "wordpress", "--out", out)
    assert blog.proxy.received == []
    assert "not installed" in cli.fails("site", "add", "blog", "--url", url)
    assert "connector at" not in cli.ok("site", "list")
    key = find_pending("blog").pairing.key
    assert not any(key.encode() in file.read_bytes() for file in cli.home.glob("phpclaw.db*"))

    install(out)
    second = moved(cli, "second")
    assert "was made for" in second.fails("site", "add", "blog", "--url", f"{url}/other")
    assert "Real blog" in second.ok("site", "add", "blog", "--url", f"{url}/wp-admin/")
    assert "already" in second.fails("site", "add", "blog", "--url", url)

    third = moved(second, "third")
    assert f"connector at {url}" in third.ok("site", "list")
    assert "Hello world!" in third.ok("tool", "wp_query", "--site", "blog")
    third.ok("site", "refresh", "blog")
    third.ok("site", "connector", "blog", "--url", url, "--out", tmp_path / "again.zip")
    assert (tmp_path / "again.zip").read_bytes() == out.read_bytes()


def test_the_address_of_any_page_leads_to_the_sites_own(core, blog):
    made = [connectors.prepare(None, f"{blog.proxy.origin}{path}") for path in ("/shop/mugs/", "", "/en")]
    assert (made[0].name, made[0].pairing.address) == ("127-0-0-1", blog.proxy.origin)
    assert made == list_pending() * 3


@pytest.mark.parametrize(
    ("page", "path"),
    [
        ('<link rel="https://api.w.org/" href="ORIGIN/blog/wp-json/" />', "/blog"),
        ('<link rel="https://api.w.org/" href="ORIGIN/blog/index.php/wp-json/" />', "/blog"),
        ('<link rel="https://api.w.org/" href="ORIGIN/bl/wp-json/" />', "/blog/en"),
        ('<link rel="https://api.w.org/" href="https://other.example/wp-json/" />', "/blog/en"),
        (r'joomla-script-options {"rootFull":"ORIGIN\/blog\/"}', "/blog"),
        ('joomla-script-options {"rootFull":"\'.phpinfo().\'"}', "/blog/en"),
    ],
)
def test_a_page_can_only_shorten_the_address(page, path):
    with LocalServer(lambda exchange: exchange.reply(page.replace("ORIGIN", site.origin))) as site:
        assert recognise(f"{site.origin}/blog/en", None).address == site.origin + path


def test_a_site_keeps_its_way_in_until_a_new_connector_answers(cli, blog, install, tmp_path):
    url, out, keys = blog.proxy.origin, tmp_path / "connector.zip", [""]
    cli.ok("site", "hide", "demo-blog", "users.user_email")
    for _ in range(2):
        cli.ok("site", "connector", "demo-blog", "--url", url, "--out", out, "--new-key")
        cli.fails("site", "add", "demo-blog", "--url", url)
        assert spec_of(get_site("demo-blog")).connector_key == keys[-1]
        install(out)
        cli.ok("site", "add", "demo-blog", "--url", url)
        db.session.expire_all()
        keys.append((spec := spec_of(get_site("demo-blog"))).connector_key)
    assert (len(set(keys)), spec.hidden, spec.path, list_pending()) == (3, ("users.user_email",), None, [])


def test_each_site_has_its_own_key_and_a_password_stays_with_its_address(cli, tmp_path):
    def make(name, url, *options, **given):
        cli.ok(
            "site",
            "connector",
            name,
            "--url",
            url,
            "--cms",
            "joomla",
            "--out",
            tmp_path / "a.zip",
            *options,
            **given,
        )
        return find_pending(name).pairing

    first = make("one", "a.example", "--basic-auth", "me", input="hunter2\n")
    assert first.basic_auth == "me:hunter2"
    assert make("one", "https://A.example/") == first
    assert make("two", "a.example").key != first.key
    moved = make("one", "b.example")
    assert moved.key != first.key and moved.basic_auth is None


@pytest.mark.parametrize(
    ("name", "url", "words"), [("A b", "a.example", "lower-case"), ("a", "http://a.example", "needs HTTPS")]
)
def test_bad_input_leaves_nothing(cli, tmp_path, name, url, words):
    out = tmp_path / "a.zip"
    assert words in cli.fails("site", "connector", name, "--url", url, "--cms", "joomla", "--out", out)
    assert (out.exists(), list_pending()) == (False, [])
