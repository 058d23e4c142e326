"""`site`, `tool`, `digest` and `doctor`."""

import email
import json
from dataclasses import replace

import pytest
from sqlalchemy import make_url

from tests.support.servers import free_port
from tests.support.sites import dump_of

TITLE = ("tool", "wp_option", '{"option_name": "blogname"}')


def title_in(envelope):
    return envelope["data"]["options"][0]["value"]


@pytest.fixture
def site_that_is_down(core, demo_specs):
    url = f"mysql://reader:s3cret-pw@127.0.0.1:{free_port()}/shop"
    core.add_site(
        replace(demo_specs["demo-blog"], name="down", database_url=url, path=None, follows_config=False)
    )


def test_a_new_user_adds_sites_asks_them_and_removes_one(new_cli, demo_specs):
    assert "site add" in new_cli.fails(*TITLE)
    assert "The Potting Shed" in new_cli.ok("site", "add", "Blog", demo_specs["demo-blog"].path)
    assert title_in(json.loads(new_cli.ok(*TITLE))) == "The Potting Shed"

    assert "WooCommerce:" in new_cli.ok(
        "site", "add", "shop", "--db-url", demo_specs["demo-shop"].database_url
    )
    assert "Your sites are: blog, shop" in new_cli.fails(*TITLE)
    new_cli.ok("site", "default", "shop")
    assert title_in(json.loads(new_cli.ok(*TITLE))) == "Harbour Bean Coffee"
    assert new_cli.ok("site", "refresh", "blog") == new_cli.ok("site", "check", "blog")

    new_cli.ok("site", "remove", "shop")
    assert [line.split()[0] for line in new_cli.ok("site", "list").splitlines()] == ["NAME", "blog"]


def test_a_database_password_is_read_from_stdin_and_never_printed(cli, shared_site):
    shop = shared_site("made-hpos")
    url = make_url(shop.spec.database_url)
    add = (
        "site",
        "add",
        "shop",
        f"--db-url=mysql://tester@127.0.0.1:{url.port}/{url.database}",
        "--db-password-stdin",
    )
    assert "password" in cli.fails(*add, input="wrong\n")
    added = cli.run(*add, input=f"{url.password}\r\n")
    assert added.exit_code == 0 and url.password not in added.output + cli.ok("site", "list")
    users = json.loads(cli.ok("tool", "wp_users", "--site=shop"))
    assert users["meta"]["total"] == int(shop.sql("SELECT COUNT(*) FROM wp_users"))


def test_a_cut_off_dump_is_refused(cli, tmp_path):
    whole = dump_of("made-hpos")
    (tmp_path / "cut.sql").write_bytes(whole[: len(whole) // 4])
    assert "line" in cli.fails("site", "add", "copy", "--dump", tmp_path / "cut.sql")
    assert "copy" not in cli.ok("site", "list")


def test_a_tool_that_fails_prints_its_envelope_and_exits_1(cli):
    done = cli.run("tool", "db_query", '{"sql": "SELECT 1"}', "--user=editor", "--site=demo-blog")
    assert (done.exit_code, json.loads(done.stdout)["error"]["code"]) == (1, "FORBIDDEN")
    assert len(done.stderr.splitlines()) == 1
    assert "wp_query" in json.loads(cli.run("tool", "wp_querry").stdout)["error"]["available_tools"]


@pytest.mark.parametrize(
    "arguments",
    ["{limit: 5}", "[1]", '{"limit": NaN}', '{"limit": 1e999}', "[" * 100_000],
    ids=lambda text: text[:20],
)
def test_arguments_must_be_a_json_object(cli, arguments):
    assert "JSON" in cli.fails("tool", "wp_query", arguments)


def test_arguments_can_be_piped(cli):
    assert (
        title_in(json.loads(cli.ok(*TITLE[:2], "-", input=f"\ufeff{TITLE[2]}\r\n".encode())))
        == "The Potting Shed"
    )


def test_all_sites_marks_the_one_that_is_down(cli, site_that_is_down):
    done = cli.run(*TITLE, "--site", "*")
    sites = json.loads(done.stdout)["data"]["sites"]
    assert title_in(sites["demo-shop"]) == "Harbour Bean Coffee"
    assert sites["down"]["error"]["code"] == "SITE_UNAVAILABLE"
    assert (done.exit_code, done.stderr) == (0, "Warning: No answer from down.\n")
    granted = cli.run("tool", "wp_query", "--site", "*", "--user=manager")
    assert list(json.loads(granted.stdout)["data"]["sites"]) == ["demo-shop"] and not granted.stderr


def test_the_tool_command_loads_only_what_it_uses(shell):
    shell.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = {line.rpartition("|")[2].strip() for line in shell.run(*TITLE).stderr.splitlines()}
    assert "phpclaw_admin.tools.toolbox" in loaded
    heavy = {
        "alembic",
        "gunicorn",
        "mcp",
        "prompt_toolkit",
        "psycopg",
        "pymysql",
        "requests",
        "rich",
        "sqlglot",
    }
    assert not loaded & heavy


def test_a_digest_comes_as_markdown_html_or_an_email(cli):
    digest = ("digest", "--site=demo-shop", "--ending=2026-03-08")
    assert "8 March 2026" in cli.ok(*digest).splitlines()[0]
    assert "<table" in cli.ok(*digest, "--format=HTML")
    message = email.message_from_string(cli.ok(*digest, "--to=owner@example.com"))
    assert message["To"] == "owner@example.com"
    kinds = [part.get_content_subtype() for part in message.walk() if not part.is_multipart()]
    assert kinds == ["plain", "html", "csv", "csv"]
    for spelling in ("2026-02", "2026/2", "february 2026"):
        assert cli.ok(*digest[:2], "--month", spelling).splitlines()[0].endswith(", February 2026")
    for wrong in (["--month=2026-13"], ["--month=2026-02", digest[2]]):
        assert cli.run(*digest[:2], *wrong).exit_code == 2


def test_cron_can_tell_that_a_site_did_not_answer(cli, model, site_that_is_down):
    digest = cli.run("digest", "--site=*")
    assert digest.exit_code == 1 and "Harbour Bean Coffee" in digest.stdout
    doctor = cli.run("doctor")
    assert doctor.exit_code == 1 and "problem  down:" in doctor.stdout and "s3cret-pw" not in doctor.output


def test_the_doctor_passes_a_sound_install_and_explains_one_that_cannot_start(cli, model):
    assert "ok       demo-shop:" in cli.ok("doctor", "--ask-provider")
    assert len(model.requests) == 2
    done = cli.run("doctor", PHPCLAW_DATABASE_URL="oracle://x")
    assert done.exit_code == 1 and "PHPCLAW_DATABASE_URL" in done.stdout
