import pytest

from phpclaw_admin.agent.proof import check_figures
from phpclaw_admin.providers.types import Message, ToolCall
from phpclaw_admin.tools.results import as_stored, to_json
from tests.support.site_tools import toolbox_over


class Conversation(list):
    """A question, and the results of real tools."""

    def __init__(self, question="How are we doing?"):
        super().__init__([Message("user", question)])
        self.data = []

    def call(self, sites, tool, **arguments):
        toolbox = toolbox_over([site.spec for site in sites], all_sites=len(sites) > 1)
        outcome = toolbox.run(tool, arguments)
        assert outcome.success, outcome.envelope
        return self.add(outcome.envelope, outcome.evidence, tool, arguments)

    def add(self, envelope, evidence=(), tool="tool", arguments=None):
        asked = ToolCall(f"call_{len(self.data)}", tool, arguments or {})
        evidence = tuple(map(as_stored, evidence))
        self.append(Message("assistant", "", (asked,)))
        self.append(Message("tool", to_json(envelope), tool_call_id=asked.id, evidence=evidence))
        self.data.append(envelope["data"])
        return envelope["data"]

    def check(self, reply):
        figures = check_figures(reply, self)
        assert all(reply[figure.start : figure.end] == figure.text for figure in figures)
        return figures

    def marked(self, reply):
        return [figure.text for figure in self.check(reply) if figure.call_id is None]


@pytest.fixture(scope="session")
def conversation_of():
    return Conversation


@pytest.fixture(autouse=True)
def no_check_crashes(caplog):
    """The check survives its own faults by marking everything, which must not pass for a verdict."""
    yield
    assert not [each for each in caplog.get_records("call") if each.name == "phpclaw_admin.agent.proof"]
