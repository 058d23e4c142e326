"""The tools that edit a site through its REST API, once a person has seen each change and said yes."""

from phpclaw_admin.tools.pack import ToolPack

TOOLS = ToolPack(
    __name__,
    wp_moderate_comments="comments.WpModerateComments",
    wp_edit_post="posts.WpEditPost",
    wc_edit_product="products.WcEditProduct",
    wc_edit_order="orders.WcEditOrder",
    joomla_edit_article="articles.JoomlaEditArticle",
)
