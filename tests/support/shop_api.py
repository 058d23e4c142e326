"""What the tests of the shop's edit tools share."""

import re
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools import edits
from phpclaw_admin.tools.approval import Decision
from phpclaw_admin.tools.base import Workspace
from phpclaw_admin.tools.edits.afterwards import Recorded, Undo
from phpclaw_admin.tools.policy import GrantedSite
from phpclaw_admin.tools.toolbox import Toolbox


def told(item, *, of_the_past=False):
    """What a card says will follow for one item, or what an undo leaves as it is."""
    return [note["text"] for note in item["told"] if (note["kind"] == "stands") == of_the_past]


def undo(editor, tool, count=1):
    """Take back the editor's last changes, and return the envelope."""
    last = [Recorded(*numbered) for numbered in _numbered(editor.journal.attempts)][-count:]
    maker = next(each for each in edits.TOOLS if each.name == tool)
    granted = GrantedSite(Site(editor.spec), journal=editor.journal)
    toolbox = Toolbox(
        [Undo(maker, last[::-1])], CONSOLE, [granted], Workspace(Path("unused"), Path("unused"))
    )
    return toolbox.run(tool, {}, lambda request: editor.cards.append(request) or Decision.APPROVE).envelope


def _numbered(attempts):
    return ((number, datetime.now(UTC), attempt) for number, attempt in enumerate(attempts, 1))


class ShopApi:
    """A test double that keeps what it is sent. What WooCommerce then does is tested on a real one."""

    def __init__(self):
        #: By route.
        self.items = {}
        #: Each write's route and body.
        self.sent = []

    def product(self, number, **fields):
        texts = ("sku", "sale_price", "description", "short_description", "post_password")
        usual = dict.fromkeys(texts, "") | dict.fromkeys(("date_on_sale_from_gmt", "date_on_sale_to_gmt"))
        usual |= {"name": "Teapot", "slug": "teapot", "type": "simple", "status": "publish", "parent_id": 0}
        usual |= {"regular_price": "20", "manage_stock": True, "stock_quantity": 10, "backorders": "no"}
        usual |= {"stock_status": "instock", "variations": [], "date_created_gmt": "2020-01-01T00:00:00"}
        self.items[f"wc/v3/products/{number}"] = usual | fields | {"id": number}

    def order(self, number, /, taken=None, **fields):
        meta = [{"key": "_reduced_stock", "value": taken}] if taken else []
        line = {"name": "Teapot", "product_id": 7, "variation_id": 0, "quantity": 2, "meta_data": meta}
        usual = {"number": str(number), "status": "pending", "total": "40.00000000", "currency": "GBP"}
        usual |= {"date_created": "2020-01-01T00:00:00", "date_paid_gmt": None, "payment_method": "bacs"}
        usual |= {"billing": {"email": "ada@example.com"}, "coupon_lines": [], "refunds": []}
        self.items[f"wc/v3/orders/{number}"] = usual | {"line_items": [line], "id": number} | fields

    def verify(self):
        return "keeper"

    def find(self, route, **query):
        return deepcopy(self.items.get(route))

    def get(self, route, **query):
        listed = [self.find(each) for each in self.items if each.rpartition("/")[0] == route]
        return [each for each in listed if each.get("type") != "variation"]

    def send(self, method, route, body, **query):
        self.sent.append((route, dict(body)))
        if route.endswith("/notes"):
            self.items[f"{route}/{len(self.sent)}"] = body | {"id": len(self.sent)}
            return {"id": len(self.sent)}
        item = self.items[re.sub(r"\d+/variations/", "", route)]
        for name, value in body.items():
            if name == "inventory_delta":
                item["stock_quantity"] += value
            elif name.endswith("_gmt") and value:
                item[name] = f"{datetime.fromisoformat(value).astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
            else:
                item[name] = value
        if body.get("manage_stock") is False:
            item["stock_quantity"] = None
        return {"id": item["id"]}
