import pytest

from phpclaw_admin.settings.in_force import MASK, settings_for
from phpclaw_admin.settings.saved import Override
from phpclaw_admin.settings.table import SETTINGS
from phpclaw_admin.store.users import get_user, set_access
from tests.support.model_server import DOOR, Error, ModelServer, door_code
from tests.support.sessions import form_values, visitor

KEY = "sk-typed-once-4711"


@pytest.fixture
def admin(app):
    return visitor(app, "admin")


@pytest.fixture
def submit(admin):
    """Sends the whole form as the page shows it, with these changes."""

    def send(action="", site=None, **changes):
        scope = {"site": site}
        shown = form_values(admin.get("/settings", query_string=scope).text)
        return admin.post(
            f"/settings{action}", query_string=scope, data=shown | changes, follow_redirects=True
        ).text

    return send


@pytest.fixture
def saved(app):
    def read(site=""):
        with app.app_context():
            return settings_for(site)

    return read


def test_every_setting_has_a_field_and_saving_them_untouched_stores_nothing(admin, submit, saved):
    assert SETTINGS.keys() <= form_values(admin.get("/settings").text).keys()
    assert "Settings are saved." in submit()
    assert "Settings are saved." in submit(site="demo-shop")
    assert saved("demo-shop").layers == ({}, {})


@pytest.mark.parametrize("submitted", [MASK, ""])
def test_changing_the_model_with_the_masked_key_keeps_the_key(submit, saved, model_server, submitted):
    page = submit(**model_server.settings, api_key=KEY)
    assert KEY not in page
    assert form_values(page)["api_key"] == MASK
    submit(model="another", api_key=submitted)
    assert (saved()["model"], saved()["api_key"]) == ("another", KEY)
    assert "Connected." in submit("/test")
    assert model_server.received[-1].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("site", [None, "demo-shop"])
@pytest.mark.parametrize("action", ["/test", "/models"])
def test_a_changed_base_url_does_not_get_the_saved_key(cast, submit, model_server, site, action):
    cast.set(**model_server.settings, api_key=KEY)
    with ModelServer() as elsewhere:
        assert "Type the key again." in submit(action, site, base_url=elsewhere.url)
        assert not elsewhere.received


def test_test_connection_uses_unsaved_values_and_saves_nothing(submit, saved, model_server):
    model_server.script(DOOR, lambda request: f"<b>{door_code(request)}", Error(401, "bad key"))
    unsaved = {**model_server.settings, "api_key": KEY, "max_iterations": "lots"}
    assert "from its result, with scripted: “&lt;b&gt;The code is" in submit("/test", **unsaved)
    assert 'class="notice error"' in submit("/test", **unsaved)
    assert saved().layers == ({},)


def test_the_models_come_from_the_provider(submit, model_server):
    model_server.models = ["small", "<large>"]
    listed = submit("/models", **model_server.settings)
    assert "<option>small</option>" in listed
    assert "<option>&lt;large&gt;</option>" in listed


def test_every_fault_is_shown_what_was_typed_is_kept_and_nothing_is_saved(submit, saved):
    typed = {
        "max_iterations": "51",
        "base_url": "ftp://x",
        "system_prompt": "\nBe brief </textarea>",
        "model": "m",
    }
    page = submit(**typed, api_key=KEY)
    assert "Max Iterations must be a whole number from 1 to 50." in page
    assert "Base URL must be an address" in page
    assert typed.items() <= form_values(page).items()
    assert KEY not in page
    assert saved().layers == ({},)


def test_a_secret_is_removed_only_when_asked(cast, submit, saved):
    cast.set(provider="groq", api_key=KEY, cloud_key="cloud")
    submit(store_messages="0", reset="api_key")
    assert (saved()["api_key"], saved()["cloud_key"], saved()["store_messages"]) == ("", "cloud", False)


def test_a_site_overrides_only_what_was_changed_until_it_is_reset(cast, submit, saved):
    cast.set(system_prompt="One\nTwo", rate_limit_rpm=30, provider="groq", api_key=KEY)
    submit(site="demo-shop", rate_limit_rpm="0", system_prompt="One\r\nTwo")
    assert saved("demo-shop").layers[-1] == {"rate_limit_rpm": 0}
    submit(site="demo-shop", reset="rate_limit_rpm")
    assert saved("demo-shop")["rate_limit_rpm"] == 30


def test_a_site_with_another_provider_is_not_shown_the_consoles_model_or_key(cast, admin):
    cast.set(provider="groq", model="for-groq", api_key=KEY)
    cast.set("demo-shop", provider="mistral")
    shown = form_values(admin.get("/settings?site=demo-shop").text)
    assert (shown["provider"], shown["model"], shown["api_key"]) == ("mistral", "", "")


def test_an_administrator_of_one_site_reaches_only_its_overrides(app, saved):
    with app.app_context():
        set_access(get_user("manager"), "administrator", ["demo-shop"])
    client, form = visitor(app, "manager"), {"max_iterations": "3"}
    assert client.get("/settings").location == "/settings?site=demo-shop"
    for path in (
        "/settings",
        "/settings?site=demo-blog",
        "/settings/test",
        "/settings/models?site=demo-blog",
    ):
        assert client.post(path, data=form).status_code == 403
    client.post("/settings?site=demo-shop", data=form)
    assert saved("demo-shop").layers == ({}, {"max_iterations": Override(3, is_confined=True)})
