"""Reading all of an earlier call's rows: the same checks as a call, and one audit row."""

from dataclasses import replace

import pytest

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.tools.base import Tool, Window
from phpclaw_admin.tools.params import Integer
from phpclaw_admin.tools.results import EMAIL, Result, ToolError, table
from phpclaw_admin.tools.toolbox import MAX_RESULT_BYTES
from tests.support.site_tools import toolbox_over
from tests.toolbox.test_running import STRIPE_KEY


class Paged(Tool):
    name, description, target = "paged", "Three pages.", "site"
    params = (Integer("fail_at", minimum=1, maximum=5),)
    fields = {"rows": table({"email": EMAIL})}

    def run(self, arguments, context):
        raise NotImplementedError

    def is_pageable(self, arguments):
        return arguments["fail_at"] != 5

    def pages(self, arguments, context, window):
        rows = [{"text": "tea " * MAX_RESULT_BYTES}], [{"email": "ann@example.com"}], [{"text": STRIPE_KEY}]
        for number, page in enumerate(rows, start=1):
            if number == arguments["fail_at"]:
                raise ToolError("QUERY_TIMEOUT", "Too slow.")
            yield Result({"rows": page})


@pytest.fixture
def read(demo_specs):
    def read(arguments, **options):
        audited = []
        toolbox = toolbox_over([demo_specs["demo-blog"]], tools=[Paged()], audit=audited.extend, **options)
        outcomes = list(toolbox.pages("paged", arguments, Window()))
        return outcomes, [(entry.site, entry.status, entry.personal) for entry in audited]

    return read


def test_pages_are_scrubbed_but_never_cut(read):
    (large, _, secret), audited = read({"fail_at": "*"})

    assert len(large.envelope["data"]["rows"][0]["text"]) > MAX_RESULT_BYTES
    assert STRIPE_KEY not in str(secret.envelope)
    assert audited == [("demo-blog", "ok", True)]


@pytest.mark.parametrize(
    ("arguments", "options", "codes"),
    [
        ({"fail_at": 2}, {}, [None, "QUERY_TIMEOUT"]),
        ({"fail_at": 5}, {}, ["INVALID_ARGUMENT"]),
        ({}, {"caller": replace(CONSOLE, tool_groups=frozenset({"nav"}))}, ["FORBIDDEN"]),
        ({}, {"recheck": lambda: (CONSOLE, [])}, ["FORBIDDEN"]),
    ],
)
def test_a_failure_is_the_last_page(read, arguments, options, codes):
    outcomes, audited = read(arguments, **options)

    assert [outcome.error_code for outcome in outcomes] == codes
    assert audited == [("demo-blog", codes[-1], False)]
