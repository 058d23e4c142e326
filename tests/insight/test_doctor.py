import shlex
import subprocess
import threading
from dataclasses import replace

from sqlalchemy import make_url

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.core.console import console
from phpclaw_admin.operations import doctor
from phpclaw_admin.operations.doctor import (
    check_machine,
    check_sites,
    diagnose,
    diagnose_startup,
)
from phpclaw_admin.operations.doctor_providers import check_providers
from phpclaw_admin.providers import probe
from phpclaw_admin.store.errors import StoreError
from tests.support.model_server import HANG, Error, pass_the_test
from tests.support.servers import free_port
from tests.support.turns import ask

KEY = "sk-a-very-secret-key"


def by_title(checks):
    return {str(check.title): check for check in checks}


def text_of(checks):
    return "\n".join(f"{check.title} {check.summary} {check.advice}" for check in checks)


def test_a_console_that_is_set_up_has_no_fault_and_asks_no_model(core, model_server):
    core.set(**model_server.settings, api_key=KEY)
    checks = diagnose()
    assert {check.status for check in checks} <= {"ok", "note"}, text_of(checks)
    assert {"Store", "Redis", "Data folder", "Secret key", "Extensions", "demo-shop"} <= by_title(
        checks
    ).keys()
    assert str(checks[0].summary) == "Not tested: Custom, with the model scripted. An API key is set."
    assert KEY not in text_of(checks)
    assert not model_server.received


def test_a_missing_provider_or_key_is_a_problem_and_a_broken_fallback_a_warning(core):
    assert [check.status for check in check_providers(CONSOLE)] == ["problem"]
    core.set(provider="ollama", fallback_provider="groq")
    core.set("demo-shop", provider="openai")
    checks = by_title(check_providers(CONSOLE))
    statuses = {"Provider": "note", "Fallback provider": "warning", "Provider of demo-shop": "problem"}
    assert {title: check.status for title, check in checks.items()} == statuses
    assert "needs an API key" in str(checks["Provider of demo-shop"].summary)


def test_asking_the_provider(core, model_server):
    core.set(**model_server.settings, api_key=KEY)
    model_server.script(pass_the_test, pass_the_test, Error(401, f"bad key {KEY}"))
    [answered], [refused] = (check_providers(CONSOLE, ask=True) for _ in range(2))
    assert (answered.status, refused.status) == ("ok", "problem")
    assert KEY not in text_of([refused])


def verdicts(caller=CONSOLE, **options):
    return {str(check.title): check.status for check in check_providers(caller, **options)}


def test_an_outcome_stays_until_the_next_call_and_holds_for_its_configuration_alone(core, model_server):
    core.set(**model_server.settings, api_key=KEY)
    model_server.script(Error(401))
    assert verdicts(ask=True) == verdicts() == verdicts() == {"Provider": "problem"}
    for change in ({"api_key": "sk-another-key"}, {"model": "another"}):
        core.set(**change)
        assert verdicts() == {"Provider": "note"}
        core.set(**model_server.settings, api_key=KEY)
        assert verdicts() == {"Provider": "problem"}
    assert verdicts(ask=True) == verdicts() == {"Provider": "ok"}


def test_real_turns_count_and_a_cached_reply_hides_no_fault(core, model_server):
    core.set(**model_server.settings, response_cache=True)
    model_server.script("Three.", Error(400, "about demo-shop"))
    ask("How many posts?", site="demo-blog")
    assert verdicts() == {"Provider": "ok"}
    ask("How many pages?", site="demo-shop")
    ask("How many posts?", site="demo-blog")
    assert (len(model_server.requests), verdicts()) == (2, {"Provider": "problem"})
    assert "about demo-shop" in text_of(check_providers(CONSOLE))
    assert "demo-shop" not in text_of(check_providers(replace(CONSOLE, sites=frozenset({"demo-blog"}))))


def test_an_empty_reply_is_no_answer(core, model_server):
    core.set(**model_server.settings)
    model_server.script(" \n")
    assert "empty reply" in text_of(check_providers(CONSOLE, ask=True))
    assert verdicts() == {"Provider": "problem"}


def test_providers_are_tested_together_and_a_silent_one_is_left(core, model_server, monkeypatch):
    core.set(**model_server.settings)
    core.set("demo-shop", model="another")
    together = threading.Barrier(2, timeout=10)
    model_server.default = lambda request: (together.wait(), pass_the_test(request))[1]
    assert verdicts(ask=True) == {"Provider": "ok", "Provider of demo-shop": "ok"}
    monkeypatch.setattr(probe, "DEADLINE_SECONDS", 0.2)
    model_server.default = ["O", HANG]
    check_providers(CONSOLE, ask=True)
    assert text_of(check_providers(CONSOLE)).count("no answer within 0.2 seconds") == 2


def test_the_advice_on_file_modes_works_when_pasted(core):
    core.home.chmod(0o755)
    (core.home / "secret.key").chmod(0o644)
    checks = by_title(check_machine(CONSOLE))
    assert (checks["Data folder"].status, checks["Secret key"].status) == ("warning", "problem")
    for title in ("Data folder", "Secret key"):
        subprocess.run(shlex.split(str(checks[title].advice).removeprefix("Run: ")), check=True)
        assert by_title(check_machine(CONSOLE))[title].status == "ok"


def test_faults_in_config_toml_are_named(core):
    (core.home / "config.toml").write_text("tool_deny = [")
    checks = by_title(diagnose())
    assert (checks["config.toml"].status, checks["demo-blog"].status) == ("problem", "ok")
    core.configure(tool_deny=["db_querry", "group:shop", "wp_users"])
    checks = by_title(check_machine(CONSOLE))
    assert checks["config.toml"].status == "problem"
    assert "'db_querry' (nearest: db_query" in str(checks["config.toml"].summary)
    core.configure(guards=["no_such_module:guard"])
    checks = by_title(check_machine(CONSOLE))
    assert checks["Extensions"].status == "warning"
    assert "no_such_module" in str(checks["Extensions"].summary)


def test_a_changed_key_is_reported_for_each_site(core):
    core.set(provider="openai", api_key=KEY)
    (core.home / "secret.key").write_text("another key\n")
    checks = by_title(diagnose())
    assert {checks[title].status for title in ("Provider", "demo-blog", "demo-shop")} == {"problem"}
    assert "cannot be decrypted" in str(checks["demo-blog"].summary)


def test_redis_up_and_down(core, redis_server):
    for url, status in ((redis_server.url(), "ok"), (f"redis://:{KEY}@127.0.0.1:{free_port()}", "problem")):
        vars(console()).pop("state", None)
        console().redis_url = url
        checks = check_machine(CONSOLE)
        assert by_title(checks)["Redis"].status == status
        assert KEY not in text_of(checks)


def test_without_php_the_builder_is_only_weaker(core, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert by_title(check_machine(CONSOLE))["PHP"].status == "note"


def test_each_kind_of_store_is_named(open_store, any_store):
    expected = {"": "SQLite", "postgresql": "PostgreSQL", "mysql": "MariaDB"}[any_store.url.partition(":")[0]]
    checks = by_title(diagnose())
    assert str(checks["Store"].summary).startswith(expected)
    assert (checks["Sites"].status, checks["Administrator"].status) == ("warning", "note")


def test_stopped_and_hanging_sites_are_problems(core, stopped_site, hanging_site, monkeypatch):
    monkeypatch.setattr(doctor, "SITE_DEADLINE_SECONDS", 1.0)
    core.add_site(stopped_site), core.add_site(hanging_site)
    checks = check_sites(CONSOLE)
    assert {check.title for check in checks if check.status == "problem" and check.advice} >= {
        "hanging",
        "stopped",
    }
    assert "No answer within" in str(by_title(checks)["hanging"].summary)
    assert "hunter2" not in text_of(checks)


def test_an_account_that_can_write_is_a_warning(core, shared_site, mariadb):
    shop = shared_site("made-hpos")
    for name, privileges in (("doctor-reads", "SELECT"), ("doctor-writes", "SELECT, UPDATE")):
        mariadb.sql(f"GRANT {privileges} ON {shop.database}.* TO '{name}'@'127.0.0.1' IDENTIFIED BY '{KEY}'")
        url = make_url(shop.spec.database_url).set(username=name, password=KEY)
        core.add_site(replace(shop.spec, name=name, database_url=url.render_as_string(hide_password=False)))
    checks = by_title(check_sites(CONSOLE))
    assert (checks["doctor-reads"].status, checks["doctor-writes"].status) == ("note", "warning")
    assert "SELECT-only" in str(checks["doctor-writes"].advice)


def test_an_administrator_of_some_sites_learns_nothing_of_the_rest(core, stopped_site):
    core.add_site(stopped_site)
    core.set("demo-shop", provider="groq")
    checks = diagnose(replace(core.caller("admin"), sites=frozenset({"demo-blog", "stopped"})))
    assert by_title(checks).keys() == {"Provider", "demo-blog", "stopped"}
    assert not [
        word for word in ("demo-shop", "Groq", "127.0.0.1", str(core.home)) if word in text_of(checks)
    ]


def test_a_store_that_will_not_open_still_gets_a_report(monkeypatch, tmp_path):
    monkeypatch.setenv("PHPCLAW_HOME", str(tmp_path / "absent"))
    checks = by_title(diagnose_startup(StoreError("It is outdated.")))
    assert (checks["Store"].summary, checks["Data folder"].status) == ("It is outdated.", "problem")
