from types import SimpleNamespace

from phpclaw_admin.calls.scope import Scope


def watchers_for(scope: Scope) -> SimpleNamespace:
    return SimpleNamespace(dispatcher=scope.dispatcher())
