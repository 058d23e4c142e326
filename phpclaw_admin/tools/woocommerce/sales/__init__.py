"""Sales figures, by the rules of WooCommerce Analytics. docs/figures.md defines each one."""
