"""The tools that a turn is not sent in full. Each is named in a line, and the model can load it."""

from collections.abc import Iterable

from phpclaw_admin.tools.base import Tool, ToolContext, summary_of
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import N_, Result, ToolError
from phpclaw_admin.tools.toolbox import Toolbox


def list_others(tools: Iterable[Tool]) -> str:
    lines = "".join(f"\n- {tool.name}: {summary_of(tool)}" for tool in tools)
    return lines and f"More tools. If one fits better, get it with {LoadTool.name}, then call it:{lines}"


class LoadTool(Tool):
    name = "load_tool"
    title = N_("Tool")
    description = "Get one of the tools under More tools."
    params = (Text("name", required=True),)
    groups = ()

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        names = [tool.name for tool in self._toolbox.available()]
        if (name := arguments["name"].lower()) not in names:
            raise ToolError("UNKNOWN_TOOL", "No tool has that name.", available_tools=names)
        return Result({"loaded": name}, {"mode": "schema"})
