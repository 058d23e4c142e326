import re
from datetime import timedelta

import pytest

from phpclaw_admin.store import models
from phpclaw_admin.store.columns import utc_now
from tests.support.mcp_clients import message
from tests.support.sessions import visitor


def test_a_token_from_the_page_works_until_its_day(app, monkeypatch):
    editor, http = visitor(app, "editor"), app.test_client()
    pages = [editor.post("/account/tokens", data={"token_days": days}).text for days in ("7", "")]
    bearers = [{"Authorization": "Bearer " + re.search(r"pca_[\w-]+", page)[0]} for page in pages]

    def statuses_after(**span):
        monkeypatch.setattr(models, "utc_now", lambda: utc_now() + timedelta(**span))
        return [
            {
                http.get("/api/v1/sites", headers=bearer).status_code,
                http.post("/mcp", json=message("ping"), headers=bearer).status_code,
            }
            for bearer in bearers
        ]

    assert statuses_after(days=6, hours=23) == [{200}, {200}]
    assert "Expired" not in editor.get("/account").text
    assert statuses_after(days=7) == [{401}, {200}]
    assert editor.get("/account").text.count("Expired") == 1


@pytest.mark.parametrize("days", ["0", "-1", "soon", "9" * 30])
def test_a_wrong_expiry_makes_no_token(app, days):
    editor = visitor(app, "editor")
    assert (
        "A token can last 1 to 3,650 days" in editor.post("/account/tokens", data={"token_days": days}).text
    )
    assert "No tokens" in editor.get("/account").text
