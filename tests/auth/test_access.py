from dataclasses import replace

import pytest

from phpclaw_admin.auth.access import open_conversation, open_site
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.store.conversations import list_conversations
from phpclaw_admin.store.sites import delete_site, get_site
from phpclaw_admin.store.users import get_user, set_access
from tests.support.turns import ask


def refusal(action, *arguments, **options):
    with pytest.raises(RefusedError) as refused:
        action(*arguments, **options)
    return refused.value


def test_the_site_may_be_left_out_when_there_is_one_or_a_default(core):
    assert open_site(core.caller("manager"), None).name == "demo-shop"
    assert open_site(core.caller("editor"), "").name == "demo-blog"
    assert open_site(CONSOLE, " Demo-Shop ").name == "demo-shop"

    delete_site(get_site("demo-blog"))

    assert "demo-joomla, demo-shop" in str(refusal(open_site, CONSOLE, None))


def test_a_site_that_is_not_granted_looks_like_one_that_does_not_exist(core):
    real, unreal = (refusal(open_site, core.caller("manager"), name) for name in ("demo-blog", "nowhere"))

    assert (real.status, str(real)) == (unreal.status, str(unreal))
    assert "demo" not in str(real)


def test_all_sites_means_the_callers_own(core, model):
    editor = core.caller("editor")

    health = open_scope(editor, "api", "*").run_tool("wp_query", {})
    ask("what is new?", editor, site="*")

    assert list(health.envelope["data"]["sites"]) == ["demo-blog"]
    assert "demo-shop" not in str(model.requests)


def test_a_subscriber_may_do_nothing(core, model):
    assert refusal(ask, "hello", core.caller("subscriber")).status == 403
    assert refusal(open_scope, core.caller("subscriber"), "api").status == 403


def test_another_users_conversation_is_forbidden_and_an_administrator_only_reads_it(core, model):
    theirs = ask("mine", core.caller("editor")).id

    assert refusal(open_conversation, core.caller("contributor"), theirs).status == 403
    assert open_conversation(core.caller("admin"), theirs.lower()).title == "mine"
    for writer in (core.caller("contributor"), core.caller("admin"), CONSOLE):
        assert refusal(ask, "more", writer, conversation_id=theirs).status == 403


def test_an_administrator_may_continue_the_consoles_conversation(core, model):
    consoles = ask().id

    assert ask("more", core.caller("admin"), conversation_id=consoles).ending.text == "OK"
    assert refusal(ask, "more", core.caller("editor"), conversation_id=consoles).status == 403


def test_a_conversation_keeps_to_its_site(core, model):
    first = ask(site="demo-shop")

    ask(conversation_id=first.id)

    assert "Site: demo-shop" in model.requests[-1]["messages"][0]["content"]
    assert refusal(ask, conversation_id=first.id, site="demo-blog").code == "wrong_site"


@pytest.mark.parametrize("site", ["demo-joomla", "*"])
def test_losing_a_site_hides_the_conversations_that_drew_on_it(core, model, site):
    gone, kept = (ask("hello", core.caller("editor"), site=name).id for name in (site, "demo-blog"))

    set_access(get_user("editor"), "editor", ["demo-blog"])

    assert [found.id for found in list_conversations(core.caller("editor"))] == [kept]
    assert refusal(open_conversation, core.caller("editor"), gone).status == 403


def test_a_sites_own_administrator_does_not_see_the_consoles_users(core, model):
    outsider = replace(CONSOLE, id="site:1:1", sites=frozenset({"demo-blog"}), site_data_only=True)
    ask("ours", core.caller("editor"))
    ask("a colleague's", replace(outsider, id="site:1:2"))

    assert [found.title for found in list_conversations(outsider, everyones=True)] == ["a colleague's"]


@pytest.mark.parametrize("conversation_id", ["0" * 26, "nonsense", "\0"])
def test_an_unknown_conversation_is_not_found(core, conversation_id):
    assert refusal(open_conversation, CONSOLE, conversation_id).status == 404
