"""Edit a site as a person at a door would, with a journal in memory."""

import json
from dataclasses import replace
from pathlib import Path

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools import edits
from phpclaw_admin.tools.approval import Decision
from phpclaw_admin.tools.base import Workspace
from phpclaw_admin.tools.policy import GrantedSite
from phpclaw_admin.tools.toolbox import Toolbox


class MemoryJournal:
    def __init__(self):
        self.attempts = []

    def begin(self, edit_id, tool, attempt):
        self.attempts.append(attempt)
        return len(self.attempts)

    def finish(self, number, attempt):
        self.attempts[number - 1] = attempt

    def in_doubt(self):
        return {(each.change.kind, each.item_id) for each in self.attempts if each.state == "unknown"}


class Editor:
    def __init__(self, spec):
        self.spec, self.journal = spec, MemoryJournal()
        #: Each `ApprovalRequest` that was shown.
        self.cards = []

    def run(self, tool, arguments, answer=lambda request: Decision.APPROVE):
        """Return the envelope."""

        def approver(request):
            self.cards.append(request)
            return answer(request)

        granted = GrantedSite(Site(self.spec), journal=self.journal)
        toolbox = Toolbox(list(edits.TOOLS), CONSOLE, [granted], Workspace(Path("unused"), Path("unused")))
        return toolbox.run(tool, arguments, approver).envelope

    @property
    def items(self):
        """Those of the last card."""
        return self.cards[-1].proposal.items


def outcomes(envelope):
    assert envelope["success"], envelope
    return [row["outcome"] for row in envelope["data"]["items"]]


def application_password(wordpress, login="admin"):
    return wordpress.php(f"""
        $user = get_user_by('login', {json.dumps(login)});
        return WP_Application_Passwords::create_new_application_password($user->ID, ['name' => uniqid()])[0];
    """)


def with_grant(spec, address, user, secret):
    return replace(spec, api_url=address, api_user=user, api_secret=secret)
