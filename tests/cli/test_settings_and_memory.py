import json

import pytest

KEY = "sk-live-0123456789abcdef"


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0)])
def test_settings_may_be_set_in_any_order_and_a_key_is_never_printed(cli, model_server, order):
    steps = [*model_server.settings.items(), ("api_key", "-")]
    printed = "".join(cli.run("settings", "set", *steps[step], input=f"{KEY}\r\n").output for step in order)
    printed += cli.ok("settings", "show") + cli.ok("settings", "show", "api_key") + cli.ok("settings", "test")
    assert KEY not in printed and "********" in printed and "answered: The code is" in printed
    assert model_server.received[-1].headers["Authorization"] == f"Bearer {KEY}"


def test_a_site_overrides_the_console_until_unset(cli):
    cli.ok("settings", "set", "max_tools_per_turn", "-1")
    cli.ok("settings", "set", "Max-Tools-Per-Turn", "4", "--site=Demo-Shop")
    rows = [line.split() for line in cli.ok("settings", "show", "--site=demo-shop").splitlines()]
    assert ["max_tools_per_turn", "site", "4"] in rows and ["max_iterations", "default", "20"] in rows
    cli.ok("settings", "unset", "max_tools_per_turn", "--site=demo-shop")
    assert cli.ok("settings", "show", "max_tools_per_turn", "--site=demo-shop") == "-1\n"


def test_a_prompt_keeps_its_lines(cli):
    cli.ok("settings", "set", "system_prompt", "- Be brief.\r\n- Be kind.")
    assert cli.ok("settings", "show", "system_prompt") == "- Be brief.\n- Be kind.\n"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("max_iterations", "51"), 1, "from 1 to 50"),
        (("colour", "red"), 1, "Use one of: provider"),
        (("model", "x", "--site=nowhere"), 1, "no site 'nowhere'"),
        (("model", "x", "--site="), 2, "--site is empty"),
        (("model", "--sight=x"), 2, "unknown option"),
        (("api_key", "-"), 1, "No secret was given"),
    ],
)
def test_a_refused_setting_changes_nothing(cli, arguments, status, cause):
    before = cli.ok("settings", "show")
    assert cause in cli.fails("settings", "set", *arguments, status=status)
    assert cli.ok("settings", "show") == before


def test_a_note_is_recalled_for_its_user_and_site_until_forgotten(cli, model):
    def is_recalled(*options):
        cli.ok("send", "When is the newsletter due?", *options)
        return "every Thursday" in json.dumps(model.requests[-1])

    cli.ok("memory", "set", "newsletter", "It goes out every Thursday.")
    assert "every Thursday" in cli.ok("memory", "list")
    assert is_recalled() and not is_recalled("--site=demo-shop") and not is_recalled("--user=admin")
    cli.ok("memory", "forget", "newsletter")
    assert not is_recalled()
    assert "no note" in cli.fails("memory", "forget", "newsletter")


def test_nothing_is_remembered_with_store_messages_off(cli):
    cli.ok("settings", "set", "store_messages", "off")
    assert "Store Messages is off" in cli.fails("memory", "set", "a", "b")
