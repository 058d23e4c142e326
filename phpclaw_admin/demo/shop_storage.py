"""Store invented orders as WooCommerce does: in either order store, and in the Analytics tables."""

from collections.abc import Mapping
from datetime import datetime

from phpclaw_admin.demo import shop_schema as woo
from phpclaw_admin.demo.shop_catalog import pounds
from phpclaw_admin.demo.shop_orders import PAYMENT_METHODS, Order
from phpclaw_admin.demo.wordpress_schema import POSTMETA, POSTS
from phpclaw_admin.demo.wordpress_writer import WordPressWriter

CURRENCY = "GBP"


class OrderWriter:
    def __init__(self, site: WordPressWriter, user_ids: range, *, hpos: bool, analytics: bool) -> None:
        """`user_ids` are the accounts of the first customers. The others buy as guests."""
        self.site = site
        self.rows = site.rows
        self.user_ids = user_ids
        self.hpos = hpos
        self.analytics = analytics
        self._have_bought: set[int] = set()

    def add(self, order: Order) -> None:
        order_id, item_ids = self._add(order, 0, order.status, [])
        if order.refund:
            refund_id, _ = self._add(order.refund, order_id, order.status, item_ids)
            meta = {
                "_refund_amount": pounds(-order.refund.total),
                "_refund_reason": "Returned by the customer",
                "_refund_type": "full" if order.status == "refunded" else "partial",
            }
            self.site.add_meta(woo.ORDER_META if self.hpos else POSTMETA, refund_id, meta)

    def _add(
        self, order: Order, parent_id: int, status: str, refunded_items: list[int]
    ) -> tuple[int, list[int]]:
        """`status` is the order's or, for a refund, its parent's."""
        # Orders take their ids from the posts table in either store.
        order_id = self.rows.next_id(POSTS)
        (self._add_to_order_tables if self.hpos else self._add_to_posts)(order, order_id, parent_id)
        meta = {f"_wc_order_attribution_{key}": value for key, value in order.origin.items()}
        if order.cost:
            meta["_cogs_total_value"] = pounds(order.cost)
        self.site.add_meta(woo.ORDER_META if self.hpos else POSTMETA, order_id, meta)
        item_ids = self._add_items(order, order_id, refunded_items)
        if self.analytics:
            self._add_to_analytics(order, order_id, parent_id, status, item_ids)
        return order_id, item_ids

    def _user_id(self, order: Order) -> int:
        number = order.customer.number
        return self.user_ids[number - 1] if number <= len(self.user_ids) else 0

    def _add_to_order_tables(self, order: Order, order_id: int, parent_id: int) -> None:
        buyer, who = order.customer, order.customer.who
        self.rows.add(
            woo.ORDERS,
            id=order_id,
            status=f"wc-{order.status}",
            type="shop_order_refund" if parent_id else "shop_order",
            currency=CURRENCY,
            tax_amount=pounds(order.cart_tax),
            total_amount=pounds(order.total),
            customer_id=0 if parent_id else self._user_id(order),
            parent_order_id=parent_id,
            billing_email=None if parent_id else who.email,
            date_created_gmt=order.created,
            date_updated_gmt=order.completed or order.created,
            payment_method=order.method,
            payment_method_title=PAYMENT_METHODS.get(order.method, ""),
        )
        self.rows.add(
            woo.OPERATIONS,
            order_id=order_id,
            date_paid_gmt=order.paid,
            date_completed_gmt=order.completed,
            shipping_tax_amount=pounds(order.shipping_tax),
            shipping_total_amount=pounds(order.shipping),
            discount_total_amount=pounds(order.discount),
        )
        for address_type in () if parent_id else ("billing", "shipping"):
            self.rows.add(
                woo.ADDRESSES,
                order_id=order_id,
                address_type=address_type,
                email=who.email if address_type == "billing" else "",
                **buyer.address,
            )

    def _add_to_posts(self, order: Order, order_id: int, parent_id: int) -> None:
        buyer, who = order.customer, order.customer.who
        meta: dict[str, object] = {
            "_order_currency": CURRENCY,
            "_cart_discount": pounds(order.discount),
            "_order_shipping": pounds(order.shipping),
            "_order_shipping_tax": pounds(order.shipping_tax),
            "_order_tax": pounds(order.cart_tax),
            "_order_total": pounds(order.total),
        }
        if not parent_id:
            dates = {"_date_paid": order.paid, "_date_completed": order.completed}
            meta |= {
                "_customer_user": self._user_id(order),
                "_billing_email": who.email,
                "_payment_method": order.method,
                "_payment_method_title": PAYMENT_METHODS[order.method],
                **{
                    f"_{kind}_{key}": value
                    for kind in ("billing", "shipping")
                    for key, value in buyer.address.items()
                    if value
                },
                **{key: int(moment.timestamp()) for key, moment in dates.items() if moment},
            }
        post_type, status = "shop_order_refund" if parent_id else "shop_order", f"wc-{order.status}"
        self.site.add_post(
            post_type, "Order", order.created, status=status, meta=meta, ID=order_id, post_parent=parent_id
        )

    def _add_items(self, order: Order, order_id: int, refunded_items: list[int]) -> list[int]:
        """Return the ids of the product lines."""
        item_ids = []
        for position, line in enumerate(order.lines):
            meta = {
                "_product_id": line.article.product_id,
                "_variation_id": line.article.variation_id,
                "_qty": line.quantity,
                "_line_subtotal": pounds(line.article.price * line.quantity),
                "_line_total": pounds(line.net),
                "_line_tax": pounds(line.tax),
            }
            if line.article.cost:
                meta["_cogs_value"] = pounds(line.article.cost * line.quantity)
            if refunded_items:
                meta["_refunded_item_id"] = refunded_items[position]
            item_ids.append(self._add_item(order_id, "line_item", line.article.name, meta))
        if order.shipping:
            self._add_item(order_id, "shipping", "Tracked delivery", {"cost": pounds(order.shipping)})
        if order.coupon:
            self._add_item(order_id, "coupon", order.coupon.code, {"discount_amount": pounds(order.discount)})
        if order.tax_rate_id:
            taxes = {"tax_amount": pounds(order.cart_tax), "shipping_tax_amount": pounds(order.shipping_tax)}
            self._add_item(order_id, "tax", "VAT", {"rate_id": order.tax_rate_id, **taxes})
        return item_ids

    def _add_item(self, order_id: int, kind: str, name: str, meta: Mapping[str, object]) -> int:
        item_id = self.rows.add(woo.ITEMS, order_item_name=name, order_item_type=kind, order_id=order_id)
        self.site.add_meta(woo.ITEM_META, item_id, meta)
        return item_id

    def _add_to_analytics(
        self, order: Order, order_id: int, parent_id: int, status: str, item_ids: list[int]
    ) -> None:
        created = self._local(order.created)
        shared = {"order_id": order_id, "date_created": created}
        is_returning = order.customer.number in self._have_bought
        if status not in ("pending", "failed", "cancelled"):
            self._have_bought.add(order.customer.number)
        self.rows.add(
            woo.STATS,
            parent_id=parent_id,
            customer_id=order.customer.number,
            date_created_gmt=order.created,
            date_paid=created if parent_id else self._local(order.paid),
            date_completed=created if parent_id else self._local(order.completed),
            num_items_sold=sum(line.quantity for line in order.lines),
            total_sales=order.total / 100,
            tax_total=(order.cart_tax + order.shipping_tax) / 100,
            shipping_total=order.shipping / 100,
            net_total=order.net / 100,
            returning_customer=None if parent_id else int(is_returning),
            status=f"wc-{status}",
            **shared,
        )
        for item_id, line in zip(item_ids, order.lines, strict=True):
            self.rows.add(
                woo.PRODUCT_SALES,
                order_item_id=item_id,
                product_id=line.article.product_id,
                variation_id=line.article.variation_id,
                customer_id=order.customer.number,
                product_qty=line.quantity,
                product_net_revenue=line.net / 100,
                product_gross_revenue=(line.net + line.tax) / 100,
                coupon_amount=(line.article.price * line.quantity - line.net) / 100 if order.coupon else 0,
                tax_amount=line.tax / 100,
                **shared,
            )
        if order.coupon:
            self.rows.add(
                woo.COUPON_USES, coupon_id=order.coupon.id, discount_amount=order.discount / 100, **shared
            )
        if order.tax_rate_id:
            self.rows.add(
                woo.TAX_CHARGES,
                tax_rate_id=order.tax_rate_id,
                order_tax=order.cart_tax / 100,
                shipping_tax=order.shipping_tax / 100,
                total_tax=(order.cart_tax + order.shipping_tax) / 100,
                **shared,
            )

    def _local(self, moment: datetime | None) -> datetime | None:
        return moment and moment.astimezone(self.site.timezone)
