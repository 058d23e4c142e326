"""The tools that read a WordPress site."""

from phpclaw_admin.tools.pack import ToolPack

TOOLS = ToolPack(
    __name__,
    wp_query="query.WpQuery",
    wp_users="users.WpUsers",
    wp_option="option.WpOption",
    wp_plugins="plugins.WpPlugins",
    wp_taxonomy="taxonomy.WpTaxonomy",
    wp_comments="comments.WpComments",
    wp_media="media.WpMedia",
    wp_menus="menus.WpMenus",
    wp_cron="cron.WpCron",
    read_log="log.ReadLog",
)
