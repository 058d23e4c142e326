import subprocess
import sys
from pathlib import Path

import pytest
from babel.messages.pofile import read_po, write_po
from playwright.sync_api import expect

from phpclaw_admin import create_app
from phpclaw_admin.web.languages import best_language
from tests.support.browser import assert_fits_a_phone, serving
from tests.support.catalogue import TEMPLATE, extract
from tests.support.processes import Terminal
from tests.support.sessions import COOKIE, session_cookie, visitor


def texts(catalogue):
    return {(message.context, message.id) for message in catalogue if message.id}


def pybabel(*arguments):
    subprocess.run([sys.executable, "-m", "babel.messages.frontend", *arguments], check=True)


def test_the_template_is_current():
    with TEMPLATE.open("rb") as file:
        assert texts(read_po(file)) == texts(extract()), "Run: python -m tests.support.catalogue"


def test_a_catalogue_in_the_data_folder_translates_pages_for_browsers_that_ask(cast_home):
    folder = cast_home / "translations"
    pybabel("init", "-i", TEMPLATE, "-d", folder, "-l", "de")
    path = folder / "de" / "LC_MESSAGES" / "messages.po"
    with path.open("rb") as file:
        german = read_po(file)
    german["Settings"].string, german["Max Iterations"].string = "Einstellungen", "Höchstzahl der Schritte"
    with path.open("wb") as file:
        write_po(file, german)
    pybabel("compile", "-f", "-d", folder)
    admin = visitor(create_app({"PHPCLAW_HOME": cast_home}), "admin")

    page = admin.get("/settings", headers={"Accept-Language": "de-AT,de;q=0.9,en;q=0.5"}).text
    assert '<html lang="de" dir="ltr">' in page
    assert "<h1>Einstellungen</h1>" in page
    assert "Höchstzahl der Schritte" in page
    assert "<h1>Settings</h1>" in admin.get("/settings", headers={"Accept-Language": "fr"}).text


def translate(home, code, change):
    path = Path(Terminal(home).run("language", code).stdout.strip())
    with path.open("rb") as file:
        catalogue = read_po(file)
    for message in catalogue:
        if message.id:
            message.string = tuple(map(change, message.id)) if message.pluralizable else change(message.id)
    with path.open("wb") as file:
        write_po(file, catalogue)
    return path


@pytest.mark.parametrize(
    ("change", "heading"),
    [
        (lambda text: f"100% {text} 5%s %", "100% Settings 5%s %"),
        (lambda text: f"100%% {text}", "100% Settings"),
        (lambda text: f"{text} %(missing)s", "Settings"),
    ],
    ids=["lone", "doubled", "unknown placeholder"],
)
def test_no_percent_sign_in_a_translation_breaks_a_page(cast_home, change, heading):
    translate(cast_home, "DE", change)
    admin = visitor(create_app({"PHPCLAW_HOME": cast_home}), "admin")
    for path in ("/", "/chat", "/analytics", "/guide", "/users", "/sites", "/settings"):
        response = admin.get(path, headers={"Accept-Language": "de"}, follow_redirects=True)
        assert response.status_code == 200, path
        assert "%%" not in response.text
    assert f"<h1>{heading}</h1>" in response.text


def test_starting_a_language_again_keeps_its_translations(cast_home):
    path = translate(cast_home, "pt-BR", str.upper)
    again = Terminal(cast_home).run("language", " pt_br ")
    assert again.stdout.strip() == str(path)
    assert 'msgstr "SETTINGS"' in path.read_text()
    assert again.stderr.startswith("0 of ")


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("en-US,de;q=0.5", "en"),
        ("de-CH,en;q=0.8", "de"),
        ("fr,de;q=0.3,en;q=0.2", "de"),
        ("en;q=0.1,de;q=0.9", "de"),
        ("de;q=0,*", "en"),
        ("???", "en"),
    ],
)
def test_the_browsers_first_wish_that_can_be_met_wins(cast_home, header, language):
    folder = cast_home / "translations" / "de" / "LC_MESSAGES"
    folder.mkdir(parents=True)
    (folder / "messages.po").write_text('msgid "Settings"\nmsgstr "Einstellungen"\n')
    page = (
        create_app({"PHPCLAW_HOME": cast_home})
        .test_client()
        .get("/login", headers={"Accept-Language": header})
    )
    assert f'<html lang="{language}"' in page.text


def test_a_country_or_script_picks_among_a_languages_catalogues():
    offered = ["en", "pt", "pt_BR", "zh_Hans", "zh_Hant_TW"]
    chosen = [best_language([wish], offered) for wish in ("pt-BR", "pt-PT", "zh-TW", "zh-CN")]
    assert chosen == ["pt_BR", "pt", "zh_Hant_TW", "zh_Hans"]


def test_a_right_to_left_language_mirrors_the_page(cast_home, open_page):
    translate(cast_home, "ar", lambda text: f"ع {text}")
    app = create_app({"PHPCLAW_HOME": cast_home})
    with serving(app) as url:
        page = open_page(url, locale="ar-EG")
        page.context.add_cookies([{"name": COOKIE, "value": session_cookie(app, "admin"), "url": url}])
        page.goto("/users")
        expect(page.locator("html")).to_have_attribute("dir", "rtl")
        assert page.locator("#menu").bounding_box()["x"] > page.locator("h1").bounding_box()["x"]
        assert_fits_a_phone(page)
