import subprocess
import sys

from babel.messages.pofile import read_po, write_po

from phpclaw_admin import create_app
from tests.support.catalogue import TEMPLATE, extract
from tests.support.sessions import visitor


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
    assert '<html lang="de">' in page
    assert "<h1>Einstellungen</h1>" in page
    assert "Höchstzahl der Schritte" in page
    assert "<h1>Settings</h1>" in admin.get("/settings", headers={"Accept-Language": "fr"}).text
