"""WooCommerce tools."""

from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.woocommerce.wc_categories import WcCategories
from phpclaw_admin.tools.woocommerce.wc_coupons import WcCoupons
from phpclaw_admin.tools.woocommerce.wc_get_customer import WcGetCustomer
from phpclaw_admin.tools.woocommerce.wc_get_orders import WcGetOrders
from phpclaw_admin.tools.woocommerce.wc_get_products import WcGetProducts
from phpclaw_admin.tools.woocommerce.wc_report import WcReport
from phpclaw_admin.tools.woocommerce.wc_reviews import WcReviews
from phpclaw_admin.tools.woocommerce.wc_shipping import WcShipping
from phpclaw_admin.tools.woocommerce.wc_stock import WcStock
from phpclaw_admin.tools.woocommerce.wc_tax import WcTax

TOOLS: tuple[Tool, ...] = (
    WcGetOrders(),
    WcGetProducts(),
    WcGetCustomer(),
    WcReport(),
    WcStock(),
    WcCoupons(),
    WcCategories(),
    WcReviews(),
    WcShipping(),
    WcTax(),
)
