import click

from phpclaw_admin.auth.access import open_site
from phpclaw_admin.caller import CONSOLE, EVERY
from phpclaw_admin.cli.context import in_console
from phpclaw_admin.cli.inputs import read_secret, read_stdin
from phpclaw_admin.cli.output import note, one_line, say, say_table, warn
from phpclaw_admin.settings.changes import change_settings, not_in_force, try_connection
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.settings.saved import CONSOLE_WIDE
from phpclaw_admin.settings.table import SETTINGS, get_setting

_site_option = click.option(
    "--site", metavar="NAME", help="That site's own settings, not the whole console's."
)


@click.group()
def settings() -> None:
    """Show and change the settings."""


# So that a VALUE of -1 is not taken for an option.
@settings.command("set", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("key")
@click.argument("value")
@_site_option
@in_console
def set_(key: str, value: str, site: str | None) -> None:
    """Change a setting. With VALUE -, it is read from stdin, and so stays out of your shell's history."""
    setting, layer = get_setting(key), _layer(site)
    is_secret = setting.kind == "secret"
    if value.startswith("--") and setting.kind != "prose":
        raise click.UsageError("Got an unknown option in place of VALUE.")
    if value == "-":
        value = read_secret(setting.label) if is_secret else read_stdin()
    if is_secret and not value.strip("*•\t\n "):
        raise click.ClickException(
            f"No secret was given, so {setting.key} is as it was. To remove it, use unset."
        )
    _change(layer, setting.key, value)


@settings.command()
@click.argument("key")
@_site_option
@in_console
def unset(key: str, site: str | None) -> None:
    """Return a setting to its default or, for a site, to the console's value."""
    _change(_layer(site), get_setting(key).key, None)


@settings.command()
@click.argument("key", required=False)
@_site_option
@in_console
def show(key: str | None, site: str | None) -> None:
    """Print every setting, or the value of KEY alone. Secrets are masked."""
    current = settings_for(_layer(site))
    if key:
        say(current.shown(get_setting(key).key))
        return
    layers = list(zip(("console", "site"), current.layers, strict=False))
    origins = {key: origin for origin, layer in layers for key in layer}
    say_table(
        ((key, origins.get(key, "default"), current.shown(key)) for key in SETTINGS), ("KEY", "FROM", "VALUE")
    )
    for each, reason in not_in_force(current).items():
        warn(f"{each}: {reason}")


@settings.command()
@_site_option
@in_console
def test(site: str | None) -> None:
    """Put a short turn with one tool call to the provider, as Test Connection does."""
    endpoint, answer = try_connection(_layer(site), {})
    say(f"{endpoint.definition.label} · {endpoint.model} answered: {one_line(answer, 100)}")


def _layer(site: str | None) -> str:
    if site is None or site.strip() == EVERY:
        return CONSOLE_WIDE
    # An unset shell variable must not change the whole console, or some default site.
    if not site.strip():
        raise click.UsageError("--site is empty.")
    return open_site(CONSOLE, site).name


def _change(layer: str, key: str, value: str | None) -> None:
    notes = change_settings(layer, {key: value})
    shown = one_line(settings_for(layer).shown(key), 80) or "empty"
    note(f"{key} is now {shown}{f' for {layer}' if layer else ''}")
    for line in notes:
        warn(line)
