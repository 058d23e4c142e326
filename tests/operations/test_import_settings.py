from phpclaw_admin.operations.phpclaw_import import plan_import, run_import
from phpclaw_admin.settings.endpoints import endpoint_of
from phpclaw_admin.settings.in_force import settings_for
from tests.support.plugin_data import SAVED


def overrides(site="old"):
    settings = settings_for(site)
    return {key: settings[key] for key in settings.layers[-1]}


def bring():
    plan = plan_import("old")
    run_import(plan, settings=True)
    return plan


def test_changes_are_shown_first_and_reach_only_that_site(plugin):
    plugin.set(
        provider="anthropic",
        api_key="the-plugins-key",
        model="",
        base_url="http://127.0.0.1:1/left-over",
        store_messages="1",
        response_cache="1",
        max_iterations=20,
        max_tools_per_turn=-5,
        always_include_tools={0: "wp_query", 2: "wc_report"},
        retention_days=1,
    )
    plan = plan_import("old")
    assert {change.key: (change.before, change.after) for change in plan.changes} == {
        "provider": ("", "anthropic"),
        "api_key": ("", "******** (the plugin's)"),
        "max_tools_per_turn": ("0", "-1"),
        "always_include_tools": ("", "wp_query, wc_report"),
        "response_cache": ("0", "1"),
    }
    assert "the-plugins-key" not in repr(plan)
    plugin.chat(("user", f"Asked on {SAVED}"))
    declined = run_import(plan, settings=False)
    assert (declined.settings, declined.conversations, overrides()) == (0, 1, {})

    plugin.set(provider="custom", base_url="http://127.0.0.1:1/swapped-in-after-the-showing")
    assert run_import(plan, settings=True).settings == 5
    assert overrides().keys() == {change.key for change in plan.changes}
    assert endpoint_of(settings_for("old")).api_key == "the-plugins-key"
    assert overrides("") == overrides("demo-blog") == {}


def test_joomlas_spellings_and_what_is_never_imported(install_plugin, core):
    core.set(tool_deny="wp_users")
    install_plugin("demo-joomla").set(
        provider="groq",
        api_key="",
        anthropic_api_key="another-providers-key",
        groq_api_key="the-groq-key",
        system_prompt="x" * 9000,
        rate_limit_rpm="30",
        cloud_disable="scan, hide_inputs",
        remote_skill_urls="https://example.com/a.md\r\nhttps://example.com/b.json",
        tool_deny="group:system, joomla_users",
        shell_allowlist="ls,rm",
        hooks='[{"event":"*","handler":"os:system"}]',
        guards="[]",
    )
    notes = bring().notes
    saved = overrides()
    assert set(saved.pop("tool_deny")) == {"group:system", "group:builder", "joomla_users", "wp_users"}
    assert saved == {
        "provider": "groq",
        "api_key": "the-groq-key",
        "system_prompt": "x" * 8000,
        "rate_limit_rpm": 30,
        "cloud_disable": ("scan", "hide_inputs"),
        "remote_skill_urls": ("https://example.com/a.md", "https://example.com/b.json"),
    }
    assert [note.split()[2] for note in notes] == ["hooks", "shell_allowlist"]
    assert not (core.home / "config.toml").exists()
    assert plan_import("old").changes == []


def test_the_consoles_key_never_goes_to_an_address_that_the_site_chose(plugin, core):
    core.set(provider="custom", base_url="http://127.0.0.1:1/ours", api_key="the-consoles-key")
    plugin.set(provider="custom", base_url="http://127.0.0.1:2/theirs")
    assert [change.key for change in bring().changes] == ["base_url"]
    assert endpoint_of(settings_for("old")).api_key == ""


def test_a_bad_value_stays_behind_with_all_that_relies_on_it(plugin):
    plugin.set(provider="acme", model="acme-1", api_key="an-acme-key", max_iterations=500, rate_limit_rpm=5)
    notes = bring().notes
    assert overrides() == {"rate_limit_rpm": 5}
    assert [note.split()[0] for note in notes] == ["provider", "max_iterations"]


def test_a_key_for_no_named_provider_is_not_sent_to_the_consoles(plugin, core):
    core.set(provider="groq", api_key="the-consoles-key")
    plugin.set(provider="", api_key="an-anthropic-key", model="claude")
    assert (len(bring().notes), overrides()) == (1, {})


def test_damaged_settings_are_reported(plugin):
    plugin.store_settings('a:1:{s:7:"api_key";s:99:"cut')
    plan = plan_import("old")
    assert (plan.changes, plan.notes) == ([], ["The plugin's settings are damaged, so none is imported."])
