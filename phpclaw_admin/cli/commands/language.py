import io

import click

from phpclaw_admin.assets import TRANSLATIONS
from phpclaw_admin.cli.output import note, say
from phpclaw_admin.store.home import Home, replacing


@click.command()
@click.argument("code")
def language(code: str) -> None:
    """Start a translation of the pages, and print its file.

    CODE is a language such as de or pt-BR. Run it again after an upgrade: what you translated is kept,
    and the new texts are added.
    """
    from babel import Locale, UnknownLocaleError
    from babel.messages import Catalog
    from babel.messages.pofile import PoFileError, read_po, write_po

    try:
        locale = Locale.parse(code.strip().replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise click.ClickException(f"{code!r} is not a language code such as de or pt-BR.") from None
    home = Home.locate()
    home.create()
    path = home.path / "translations" / str(locale) / "LC_MESSAGES" / "messages.po"
    catalogue = Catalog(locale, fuzzy=False)
    if path.exists():
        try:
            catalogue = read_po(io.BytesIO(path.read_bytes()), locale, abort_invalid=True)
        except (ValueError, PoFileError) as error:
            raise click.ClickException(f"{path} cannot be read, and is left as it is: {error}") from None
    catalogue.update(
        read_po(io.BytesIO((TRANSLATIONS / "messages.pot").read_bytes())), no_fuzzy_matching=True
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        write_po(file, catalogue)
    say(str(path))
    left = sum(not any(message.string or ()) for message in catalogue if message.id)
    note(f"{left:,} of {len(catalogue):,} texts are still to translate. Restart the server to use the file.")
