"""WooCommerce's tables, with the columns that the tools read."""

from phpclaw_admin.sites.tables import site_table

# High-performance order storage (HPOS).
orders = site_table(
    "wc_orders",
    "id status currency type tax_amount total_amount customer_id billing_email date_created_gmt "
    "parent_order_id payment_method payment_method_title transaction_id ip_address customer_note",
)
order_operations = site_table(
    "wc_order_operational_data",
    "order_id date_paid_gmt date_completed_gmt shipping_tax_amount shipping_total_amount "
    "discount_total_amount",
)
order_addresses = site_table(
    "wc_order_addresses",
    "order_id address_type first_name last_name company address_1 address_2 city state postcode country "
    "phone",
)
order_meta = site_table("wc_orders_meta", "id order_id meta_key meta_value")

# Both order stores keep their items here.
order_items = site_table("woocommerce_order_items", "order_item_id order_item_name order_item_type order_id")
order_item_meta = site_table("woocommerce_order_itemmeta", "meta_id order_item_id meta_key meta_value")

# Analytics. Early 7.x releases lack date_paid and date_completed: see `Shop`.
order_stats = site_table(
    "wc_order_stats",
    "order_id parent_id date_created date_paid date_completed num_items_sold total_sales tax_total "
    "shipping_total net_total returning_customer status customer_id",
)
product_sales = site_table(
    "wc_order_product_lookup",
    "order_item_id order_id product_id variation_id date_created product_qty product_net_revenue "
    "product_gross_revenue coupon_amount tax_amount",
)
coupon_uses = site_table("wc_order_coupon_lookup", "order_id coupon_id date_created discount_amount")
tax_charges = site_table("wc_order_tax_lookup", "order_id tax_rate_id date_created order_tax shipping_tax")
customers = site_table("wc_customer_lookup", "customer_id user_id first_name last_name email")

product_lookup = site_table(
    "wc_product_meta_lookup", "product_id sku min_price max_price onsale stock_quantity stock_status"
)

zones = site_table("woocommerce_shipping_zones", "zone_id zone_name")
zone_locations = site_table(
    "woocommerce_shipping_zone_locations", "location_id zone_id location_code location_type"
)
zone_methods = site_table(
    "woocommerce_shipping_zone_methods", "zone_id instance_id method_id method_order is_enabled"
)

tax_rates = site_table(
    "woocommerce_tax_rates",
    "tax_rate_id tax_rate_country tax_rate_state tax_rate tax_rate_name tax_rate_priority "
    "tax_rate_compound tax_rate_shipping tax_rate_order tax_rate_class",
)
tax_locations = site_table("woocommerce_tax_rate_locations", "tax_rate_id location_code location_type")
tax_classes = site_table("wc_tax_rate_classes", "name slug")
