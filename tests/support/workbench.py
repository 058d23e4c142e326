"""A workspace of a test's own, and a toolbox with every workspace and builder tool switched on."""

from zipfile import ZipFile

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools import builder, workspace
from phpclaw_admin.tools.approval import Decision
from phpclaw_admin.tools.base import DEFAULT_SHELL_ALLOWLIST, ToolContext, Workspace
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.policy import GrantedSite, Policy
from phpclaw_admin.tools.toolbox import Toolbox
from tests.support.sites import NOW

TOOLS = {tool.name: tool for tool in (*workspace.TOOLS, *builder.TOOLS)}


class Workbench:
    def __init__(self, folder, kind="wordpress", *, site_folder=None, commands=(), policy=None):
        self.root = folder / "workspace"
        self.downloads = folder / "downloads"
        #: A folder beside the workspace, which no tool may reach.
        self.outside = folder / "outside"
        self.outside.mkdir(exist_ok=True)
        (self.outside / "private.txt").write_text("outside text\n")
        #: Every proposal that a person was shown.
        self.asked = []
        self.workspace = Workspace(self.root, self.downloads, (*DEFAULT_SHELL_ALLOWLIST, *commands))
        path = site_folder and str(site_folder)
        self.site = Site(SiteSpec("site", kind, f"sqlite:///{folder}/unused", "wp_", path=path))
        granted = GrantedSite(self.site, policy or Policy(opt_in=TOOLS))
        self.toolbox = Toolbox(list(TOOLS.values()), CONSOLE, [granted], self.workspace)

    def put(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def call(self, tool, *, answer=Decision.APPROVE, meanwhile=lambda: None, **arguments):
        def ask(request):
            self.asked.append(request.proposal)
            meanwhile()
            return answer

        return self.toolbox.run(tool, arguments, ask).envelope

    def data(self, tool, **arguments):
        envelope = self.call(tool, **arguments)
        assert envelope["success"], envelope
        return envelope["data"]

    def refusal(self, tool, **arguments):
        """The error of a call that must be refused without troubling a person."""
        asked_before = len(self.asked)
        envelope = self.call(tool, answer=Decision.DENY, **arguments)
        assert not envelope["success"], envelope
        assert len(self.asked) == asked_before
        return envelope["error"]

    def run_unapproved(self, name, **arguments):
        """As where changes are allowed and nobody is asked."""
        context = ToolContext(CONSOLE, self.site, self.site.reader(), self.workspace, NOW, self.toolbox.memo)
        return TOOLS[name].run(Arguments(TOOLS[name].params, arguments), context)

    def unzip(self, package):
        with ZipFile(self.downloads / package["download"]) as archive:
            return {name: archive.read(name) for name in archive.namelist()}


def warning_codes(envelope):
    return [warning["code"] for warning in envelope["warnings"]]
