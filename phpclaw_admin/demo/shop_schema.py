"""WooCommerce's tables, with its own indexes."""

import sqlalchemy as sa

from phpclaw_admin.demo.schema import Field, TableSpec, bigint, integer, longtext, moment, varchar
from phpclaw_admin.demo.wordpress_schema import meta_table


def _each(names: str, field: Field) -> dict[str, Field]:
    return dict.fromkeys(names.split(), field)


def _keys_on(names: str) -> dict[str, str]:
    return {name.partition("(")[0]: name for name in names.split()}


_AMOUNT = Field(sa.Numeric(26, 8), 0)
_DOUBLE = Field(sa.Double(), 0)

ORDERS = TableSpec(
    "wc_orders",
    {
        "id": bigint(),
        **_each("status type", varchar(20)),
        "currency": varchar(10),
        **_each("tax_amount total_amount", _AMOUNT),
        **_each("customer_id parent_order_id", bigint()),
        "billing_email": varchar(320, None),
        **_each("date_created_gmt date_updated_gmt", moment(None)),
        **_each("payment_method transaction_id ip_address", varchar(100)),
        **_each("payment_method_title customer_note", longtext()),
    },
    keys={
        **_keys_on("status billing_email(191) parent_order_id"),
        "date_created": "date_created_gmt",
        "date_updated": "date_updated_gmt",
        "customer_id_billing_email": "customer_id billing_email(171)",
        "type_status_date": "type status date_created_gmt",
    },
)
OPERATIONS = TableSpec(
    "wc_order_operational_data",
    {
        **_each("id order_id", bigint()),
        **_each("date_paid_gmt date_completed_gmt", moment(None)),
        **_each("shipping_tax_amount shipping_total_amount discount_total_amount", _AMOUNT),
    },
    keys=_keys_on("order_id"),
    unique=["order_id"],
)
ADDRESSES = TableSpec(
    "wc_order_addresses",
    {
        **_each("id order_id", bigint()),
        "address_type": varchar(20),
        **_each("first_name last_name company address_1 address_2 city state postcode country", longtext()),
        "email": varchar(320),
        "phone": varchar(100),
    },
    keys={"address_type_order_id": "address_type order_id", **_keys_on("order_id email(191) phone")},
    unique=["address_type_order_id"],
)
ORDER_META = TableSpec(
    "wc_orders_meta",
    meta_table("", "order_id", "id").fields,
    keys={
        "meta_key_value": "meta_key(50) meta_value(20)",
        "order_id_meta_key_meta_value": "order_id meta_key(100) meta_value(82)",
    },
)
ITEMS = TableSpec(
    "woocommerce_order_items",
    {
        "order_item_id": bigint(),
        "order_item_name": longtext(),
        "order_item_type": varchar(200),
        "order_id": bigint(),
    },
    keys=_keys_on("order_id"),
)
ITEM_META = TableSpec(
    "woocommerce_order_itemmeta",
    meta_table("", "order_item_id").fields,
    keys=_keys_on("order_item_id meta_key(32)"),
)
STATS = TableSpec(
    "wc_order_stats",
    {
        **_each("order_id parent_id customer_id", bigint()),
        **_each("date_created date_created_gmt", moment()),
        **_each("date_paid date_completed", moment(None)),
        "num_items_sold": integer(),
        **_each("total_sales tax_total shipping_total net_total", _DOUBLE),
        "returning_customer": Field(sa.Integer()),
        "status": varchar(20),
    },
    keys={
        **_keys_on("date_created customer_id status"),
        "idx_date_paid_status_parent": "date_paid status parent_id",
    },
)
PRODUCT_SALES = TableSpec(
    "wc_order_product_lookup",
    {
        **_each("order_item_id order_id product_id variation_id customer_id", bigint()),
        "date_created": moment(),
        "product_qty": integer(),
        **_each("product_net_revenue product_gross_revenue coupon_amount tax_amount", _DOUBLE),
    },
    primary="order_item_id order_id",
    keys=_keys_on("order_id product_id customer_id date_created"),
)
COUPON_USES = TableSpec(
    "wc_order_coupon_lookup",
    {**_each("order_id coupon_id", bigint()), "date_created": moment(), "discount_amount": _DOUBLE},
    primary="order_id coupon_id",
    keys=_keys_on("coupon_id date_created"),
)
TAX_CHARGES = TableSpec(
    "wc_order_tax_lookup",
    {
        **_each("order_id tax_rate_id", bigint()),
        "date_created": moment(),
        **_each("shipping_tax order_tax total_tax", _DOUBLE),
    },
    primary="order_id tax_rate_id",
    keys=_keys_on("tax_rate_id date_created"),
)
CUSTOMERS = TableSpec(
    "wc_customer_lookup",
    {
        "customer_id": bigint(),
        "user_id": bigint(None),
        **_each("first_name last_name email city country", varchar(100)),
    },
    keys=_keys_on("user_id email"),
    unique=["user_id"],
)
PRODUCT_LOOKUP = TableSpec(
    "wc_product_meta_lookup",
    {
        "product_id": bigint(),
        **_each("sku stock_status", varchar(100)),
        **_each("min_price max_price", _AMOUNT),
        "onsale": integer(),
        "stock_quantity": Field(sa.Double()),
    },
    keys={**_keys_on("stock_status stock_quantity onsale sku(50)"), "min_max_price": "min_price max_price"},
)
ZONES = TableSpec(
    "woocommerce_shipping_zones", {"zone_id": bigint(), "zone_name": varchar(200), "zone_order": bigint()}
)
ZONE_LOCATIONS = TableSpec(
    "woocommerce_shipping_zone_locations",
    {**_each("location_id zone_id", bigint()), **_each("location_code location_type", varchar(200))},
    keys=_keys_on("zone_id"),
)
ZONE_METHODS = TableSpec(
    "woocommerce_shipping_zone_methods",
    {
        **_each("instance_id zone_id method_order", bigint()),
        "method_id": varchar(200),
        "is_enabled": integer(1),
    },
    keys=_keys_on("zone_id"),
)
TAX_RATES = TableSpec(
    "woocommerce_tax_rates",
    {
        **_each("tax_rate_id tax_rate_order", bigint()),
        **_each("tax_rate_country tax_rate_state tax_rate tax_rate_name tax_rate_class", varchar(200)),
        **_each("tax_rate_priority tax_rate_shipping", integer(1)),
        "tax_rate_compound": integer(),
    },
    keys=_keys_on("tax_rate_country(2) tax_rate_priority"),
)
TAX_LOCATIONS = TableSpec(
    "woocommerce_tax_rate_locations",
    {**_each("location_id tax_rate_id", bigint()), **_each("location_code location_type", varchar(200))},
    keys=_keys_on("tax_rate_id"),
)
TAX_CLASSES = TableSpec(
    "wc_tax_rate_classes", {"tax_rate_class_id": bigint(), **_each("name slug", varchar(200))}
)

SHOP_TABLES = (
    ORDERS, OPERATIONS, ADDRESSES, ORDER_META, ITEMS, ITEM_META, STATS, PRODUCT_SALES, COUPON_USES, CUSTOMERS,
    PRODUCT_LOOKUP, ZONES, ZONE_LOCATIONS, ZONE_METHODS, TAX_RATES, TAX_LOCATIONS, TAX_CLASSES,
    TAX_CHARGES,
)  # fmt: skip
