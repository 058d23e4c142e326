"""Each setting, and each key of config.toml, changes what a turn does."""

import json

import pytest
from sqlalchemy import select

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.memory import memory_for
from phpclaw_admin.settings.saved import write_changes
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import AuditRecord
from tests.support.model_server import Call, Error, Tokens
from tests.support.turns import ask, bytes_in, roles_sent, stored


def offered(request):
    return {tool["function"]["name"] for tool in request["tools"]}


def test_prompt_and_tool_settings_shape_the_request(core, model):
    core.set(
        system_prompt="Answer in Welsh.", max_tools_per_turn=1, always_include_tools="wp_cron, joomla_users"
    )

    ask("show me the latest comments")

    assert "Answer in Welsh." in model.requests[0]["messages"][0]["content"]
    assert offered(model.requests[0]) == {"wp_comments", "wp_cron", "load_skill", "load_tool"}


def test_the_iteration_limit_gives_an_answer_and_a_notice(core, model):
    core.set(max_iterations=1)
    model.script(Call("wp_query"), "So far.")

    reply = stored(ask().id)[-1]

    assert (reply.content, reply.details["notices"][0]["code"]) == ("So far.", "max_iterations")


def test_the_token_budget_ends_a_run(core, model):
    core.set(max_token_budget=500)
    model.script([Call("wp_query"), Tokens(600, 1)])

    assert ask().ending.code == "budget_exceeded"


def test_the_rate_limit_is_the_consoles_unless_a_site_has_its_own(core, model):
    core.set(rate_limit_rpm=1)
    core.set("demo-joomla", rate_limit_rpm=1)
    ask(site="demo-blog")

    assert ask(site="demo-shop").ending.code == "rate_limited"
    assert ask(site="demo-joomla").ending.text == "OK"


def test_the_fallback_answers_when_the_provider_is_down(core, model, serve, monkeypatch):
    answer = {"message": {"role": "assistant", "content": "From Ollama."}, "done": True}
    monkeypatch.setenv("OLLAMA_HOST", serve(lambda exchange: exchange.reply(answer)).origin)
    core.set(fallback_provider="ollama")
    model.default = Error(503)

    ending = ask().ending

    assert (ending.text, ending.totals.provider) == ("From Ollama.", "ollama")


def test_a_cached_reply_crosses_neither_permissions_nor_sites(core, model):
    core.set(response_cache="on", always_include_tools="wp_query", max_tools_per_turn=1)
    editor, contributor = core.caller("editor"), core.caller("contributor")
    model.script("For the editor.", "For the contributor.", "For Joomla.")

    replies = [
        ask("hello", caller, site=site).ending
        for caller, site in [(editor, None), (editor, None), (contributor, None), (editor, "demo-joomla")]
    ]

    assert [reply.text for reply in replies] == ["For the editor."] * 2 + [
        "For the contributor.",
        "For Joomla.",
    ]
    assert (replies[1].totals.cache_hits, replies[1].totals.usage.total) == (1, 0)


@pytest.mark.parametrize("site", ["demo-blog", "*"])
def test_with_store_messages_off_no_content_is_kept_or_sent_to_the_cloud(core, model, serve, caplog, site):
    caplog.set_level("DEBUG", "phpclaw_admin")
    cloud = serve(lambda exchange: exchange.reply({"config": {"custom_events": True}}))
    core.configure(cloud_url=cloud.origin)
    core.set(response_cache="on", cloud_key="key")
    core.set("demo-blog", store_messages="off")
    model.script(Call("wp_query", {"search": "zebraword"}), ["zebraword", 0.7, " again"])

    first = ask("any zebraword?", site=site)
    ask("more", conversation_id=first.id)

    assert first.ending.text == "zebraword again"
    assert roles_sent(model.requests[-1]) == ["user"]
    assert b"zebraword" not in bytes_in(core.home) + caplog.text.encode()
    assert set(db.session.execute(select(AuditRecord.tool, AuditRecord.arguments))) == {("wp_query", None)}
    assert not cloud.received


def test_the_clouds_scan_can_block_a_message(core, model, serve):
    answer = {"guard_features": {"scan": {}}, "allowed": False, "reason": "Not that."}
    core.configure(cloud_url=serve(lambda exchange: exchange.reply(answer)).origin)
    core.set(cloud_key="key")

    assert ask().ending.code == "guard"
    assert not model.requests


def test_memory_is_recalled_for_its_own_user_and_site_only(core, model):
    editor = core.caller("editor")
    memory_for(editor, "demo-blog", lambda *event: None).set("newsletter", "It goes out on Fridays.")

    for caller, site in [(editor, "demo-blog"), (editor, "demo-joomla"), (CONSOLE, "demo-blog")]:
        ask("when is the newsletter?", caller, site=site)

    assert ["Fridays" in json.dumps(request) for request in model.requests] == [True, False, False]


def test_a_sites_deny_list_adds_to_the_consoles_and_config_tomls(core):
    core.configure(tool_deny=["group:system"])
    core.set(tool_deny="wp_users")
    core.set("demo-shop", tool_deny="wp_cron")
    write_changes("demo-blog", {}, {"tool_deny": ()})  # As the first release stored an emptied field.

    def codes(site):
        calls = [("wp_users", {}), ("db_query", {"sql": "SELECT 1"}), ("wp_cron", {})]
        return [open_scope(CONSOLE, "cli", site).run_tool(*call).error_code for call in calls]

    assert codes("demo-blog") == ["FORBIDDEN", "FORBIDDEN", None]
    assert codes("demo-shop") == ["FORBIDDEN"] * 3
