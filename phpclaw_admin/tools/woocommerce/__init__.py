"""WooCommerce tools."""

from phpclaw_admin.tools.pack import ToolPack

TOOLS = ToolPack(
    __name__,
    wc_get_orders="wc_get_orders.WcGetOrders",
    wc_get_products="wc_get_products.WcGetProducts",
    wc_get_customer="wc_get_customer.WcGetCustomer",
    wc_report="wc_report.WcReport",
    wc_analyze="wc_analyze.WcAnalyze",
    wc_stock="wc_stock.WcStock",
    wc_coupons="wc_coupons.WcCoupons",
    wc_categories="wc_categories.WcCategories",
    wc_reviews="wc_reviews.WcReviews",
    wc_shipping="wc_shipping.WcShipping",
    wc_tax="wc_tax.WcTax",
)
