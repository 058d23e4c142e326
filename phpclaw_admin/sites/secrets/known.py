"""The places that are known, as content or as secret. Whatever is not listed here is unknown.

Names are in lower case and without the table prefix. `*` stands for any text.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from phpclaw_admin.sites.spec import Kind


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _columns(text: str) -> frozenset[str]:
    """From `table: column column; table: ...` to `table.column`."""
    tables = (entry.split(":") for entry in text.split(";"))
    return frozenset(f"{table.strip()}.{name}" for table, names in tables for name in names.split())


@dataclass(frozen=True)
class Known:
    secret_tables: tuple[str, ...]
    #: Closed to SQL, since a value has to be taken apart to be read safely. The tool named does that.
    settings_tables: Mapping[str, str]
    secret_columns: frozenset[str]
    #: Text columns, and others whose name only looks like a credential's.
    content_columns: frozenset[str]
    #: The CMS's tables of keys and values, in which `CONTENT_KEYS` mean what they say.
    meta_tables: tuple[str, ...] = ()


_OWN_TABLES = ("phpclaw_conversations", "phpclaw_messages", "phpclaw_memory")

_WORDPRESS = Known(
    secret_tables=(*_OWN_TABLES, "wfconfig", "wfls_2fa_secrets", "wfls_settings"),
    settings_tables={"options": "wp_option", "sitemeta": "wp_option"},
    secret_columns=_columns("""
        users: user_pass user_activation_key; posts: post_password; signups: meta activation_key;
        wc_order_operational_data: order_key; wc_webhooks: secret; woocommerce_payment_tokens: token;
        woocommerce_api_keys: consumer_key consumer_secret nonces truncated_key;
        woocommerce_downloadable_product_permissions: download_id order_key;
        woocommerce_sessions: session_key session_value
    """),
    content_columns=_columns("""
        posts: post_content post_title post_excerpt post_status comment_status ping_status post_name to_ping
            pinged post_content_filtered guid post_type post_mime_type;
        comments: comment_author comment_author_email comment_author_url comment_author_ip comment_content
            comment_approved comment_agent comment_type;
        terms: name slug; term_taxonomy: taxonomy description;
        links: link_url link_name link_image link_description link_notes link_rss;
        users: user_login user_nicename user_email display_name;
        options: option_name autoload; sitemeta: meta_key; blogs: domain path;
        postmeta: meta_key; usermeta: meta_key; termmeta: meta_key; commentmeta: meta_key;
        wc_orders_meta: meta_key; woocommerce_order_itemmeta: meta_key;
        actionscheduler_actions: hook status; actionscheduler_groups: slug;
        wc_admin_notes: name type title content status source;
        wc_customer_lookup: username first_name last_name email country postcode city state;
        wc_download_log: user_ip_address;
        wc_order_addresses: address_type first_name last_name company address_1 address_2 city state postcode
            country email phone;
        wc_order_operational_data: created_via woocommerce_version; wc_order_stats: status;
        wc_orders: status currency type billing_email payment_method payment_method_title transaction_id
            ip_address user_agent customer_note;
        wc_product_attributes_lookup: taxonomy;
        wc_product_meta_lookup: sku global_unique_id stock_status tax_status tax_class;
        wc_tax_rate_classes: name slug; wc_webhooks: status name topic;
        woocommerce_attribute_taxonomies: attribute_name attribute_label attribute_type attribute_orderby;
        woocommerce_downloadable_product_permissions: user_email downloads_remaining;
        woocommerce_order_items: order_item_name order_item_type; woocommerce_sessions: session_id;
        woocommerce_shipping_zone_locations: location_code location_type;
        woocommerce_shipping_zone_methods: method_id; woocommerce_shipping_zones: zone_name;
        woocommerce_tax_rate_locations: location_code location_type;
        woocommerce_tax_rates: tax_rate_country tax_rate_state tax_rate tax_rate_name tax_rate_class;
        yoast_indexable: permalink object_type object_sub_type title description breadcrumb_title canonical
            primary_focus_keyword open_graph_title open_graph_description twitter_title twitter_description;
        aioseo_posts: title description keywords keyphrases canonical_url og_title og_description
    """),
    meta_tables=_names("postmeta usermeta termmeta commentmeta wc_orders_meta woocommerce_order_itemmeta"),
)

_JOOMLA = Known(
    secret_tables=(*_OWN_TABLES, "session", "user_keys"),
    settings_tables={"extensions": "joomla_extensions"},
    secret_columns=_columns("""
        users: password otpkey otep activation params; user_profiles: profile_value; user_mfa: options;
        extensions: params custom_data; modules: params; template_styles: params; scheduler_tasks: params;
        update_sites: extra_query; updates: extra_query; privacy_consents: token;
        privacy_requests: confirm_token; webauthn_credentials: credential
    """),
    content_columns=_columns("""
        action_logs: message_language_key extension ip_address; assets: name title rules;
        associations: context key; banner_clients: name contact email;
        banners: name alias clickurl description language;
        categories: path extension title alias note description metadesc metakey metadata language;
        contact_details: name alias con_position address suburb state country postcode telephone fax misc
            image email_to mobile webpage language metakey metadesc metadata;
        content: title alias introtext fulltext created_by_alias images urls attribs metakey metadesc metadata
            language note;
        content_types: type_title type_alias; contentitem_tag_map: type_alias;
        extensions: name type element folder manifest_cache;
        fields: context title name label type note description language; fields_values: item_id;
        fields_groups: context title note description language;
        finder_links: url route title description language; finder_logging: searchterm;
        finder_taxonomy: path title alias language; finder_terms: term stem language;
        history: item_id version_note;
        languages: lang_code title title_native sef description metakey metadesc sitename;
        menu: menutype title alias note path link type img params language;
        menu_types: menutype title description; modules: title note content position module language;
        newsfeeds: name alias link description language metakey metadesc;
        privacy_requests: email request_type confirm_token_created_at;
        redirect_links: old_url new_url referer comment;
        scheduler_tasks: title type execution_rules cron_rules; schemas: version_id;
        tags: path title alias note description metadesc metakey metadata images urls language;
        template_styles: template home title parent;
        ucm_content: core_type_alias core_title core_alias core_body core_language core_metakey core_metadesc;
        update_sites: name type; updates: name description element type folder version;
        usergroups: title; user_profiles: profile_key; users: name username email authprovider;
        viewlevels: title rules; workflow_associations: extension; workflow_stages: title description;
        workflow_transitions: title description; workflows: title description extension
    """),
)

KNOWN: dict[Kind, Known] = {"wordpress": _WORDPRESS, "joomla": _JOOMLA}

_ADDRESS = (
    "first_name last_name company address_1 address_2 address_index city state postcode country email phone"
)
#: Numbers and flags are read under any harmless name. They are here if much asked for, which spares a test.
CONTENT_KEYS = (
    *(
        f"{kind}_{part}"
        for kind in _names("_billing _shipping billing shipping")
        for part in _names(_ADDRESS)
    ),
    *_names("""
        first_name last_name nickname description locale *capabilities *user_level wc_last_active
        _thumbnail_id _edit_last _edit_lock _wp_attached_file _wp_attachment_metadata _wp_attachment_image_alt
        _wp_page_template _wp_old_slug _wp_desired_post_slug _wp_trash_meta_* _menu_item_* rating verified
        _sku _global_unique_id _price _regular_price _sale_price _stock _stock_status _manage_stock
        _backorders _low_stock_amount _weight _tax_class _tax_status total_sales _children _purchase_note
        _product_attributes _default_attributes _product_image_gallery _product_url _button_text
        _variation_description _upsell_ids _crosssell_ids _wc_average_rating _wc_rating_count _wc_review_count
        attribute_* pa_* _customer_user _customer_ip_address _customer_user_agent _order_total _order_tax
        _order_shipping _order_shipping_tax _order_currency _order_number _order_number_formatted _created_via
        _cart_discount _date_paid _date_completed _paid_date _completed_date _payment_method
        _payment_method_title _transaction_id _refund_amount _refund_reason _wc_order_attribution_*
        _stripe_charge_captured _product_id _variation_id _qty _line_total _line_subtotal _line_tax
        _line_subtotal_tax _line_tax_data taxes label items method_id coupon_info discount_type coupon_amount
        product_ids exclude_product_ids product_categories exclude_product_categories customer_email _used_by
        _yoast_wpseo_* rank_math_title rank_math_description rank_math_focus_keyword rank_math_robots
        rank_math_canonical_url _aioseo_title _aioseo_description _aioseo_keywords _seopress_titles_*
        _genesis_title _genesis_description _supplier _wc_supplier _supplier_sku _wc_supplier_sku
    """),
)
#: Page builders keep a post's content under some of these, protected or not, with their forms' keys in it.
SECRET_KEYS = _names("""
    session_tokens _application_passwords _order_key _downloadable_files _elementor_data
    _elementor_element_cache _fl_builder_data _fl_builder_draft _et_pb_old_content _bricks_page_content_2
    panels_data footnotes
""")

CONTENT_OPTIONS = _names("""
    blogname blogdescription siteurl home admin_email new_admin_email permalink_structure category_base
    tag_base rewrite_rules date_format time_format links_updated_date_format timezone_string template
    stylesheet current_theme upload_path upload_url_path moderation_keys disallowed_keys blacklist_keys
    ping_sites sticky_posts sidebars_widgets widget_text widget_block cron *user_roles active_plugins
    active_sitewide_plugins recently_activated auto_update_plugins auto_update_themes uninstall_plugins
    _site_transient_update_core _site_transient_update_plugins _site_transient_update_themes
    using_application_passwords site_name site_admins wpseo_titles woocommerce_permalinks
    woocommerce_tax_classes woocommerce_registration_generate_password
    woocommerce_myaccount_lost_password_endpoint woocommerce_store_address woocommerce_store_address_2
    woocommerce_store_city woocommerce_store_postcode woocommerce_default_country
    woocommerce_specific_allowed_countries woocommerce_specific_ship_to_countries
    woocommerce_all_except_countries woocommerce_price_display_suffix woocommerce_price_thousand_sep
    woocommerce_email_from_name woocommerce_email_from_address woocommerce_email_footer_text
    woocommerce_stock_email_recipient woocommerce_demo_store_notice woocommerce_checkout_privacy_policy_text
    woocommerce_registration_privacy_policy_text woocommerce_flat_rate_*_settings
    woocommerce_free_shipping_*_settings woocommerce_local_pickup_*_settings woocommerce_cod_settings
    woocommerce_pickup_location_settings pickup_location_pickup_locations
    woocommerce_excluded_report_order_statuses woocommerce_actionable_order_statuses admin_email_lifespan
    auto_update_core_dev auto_update_core_major auto_update_core_minor avatar_default avatar_rating
    blog_charset blog_public category_children close_comments_days_old close_comments_for_old_posts
    comment_max_links comment_moderation comment_order comment_previously_approved comment_registration
    comments_notify comments_per_page db_version default_category default_comment_status
    default_comments_page default_email_category default_link_category default_ping_status
    default_pingback_flag default_post_format default_product_cat default_role
    finished_splitting_shared_terms fresh_site gmt_offset hack_file html_type image_default_align
    image_default_link_type image_default_size initial_db_version *_size_h *_size_w link_manager_enabled
    moderation_notify page_comments page_for_posts page_on_front posts_per_page posts_per_rss
    require_name_email rss_use_excerpt show_avatars show_comments_cookies_opt_in show_on_front site_icon
    start_of_week theme_switched thread_comments thread_comments_depth thumbnail_crop
    uploads_use_yearmonth_folders use_balancetags use_smilies use_trackback user_count users_can_register
    wp_page_for_privacy_policy wplang woocommerce_currency woocommerce_currency_pos woocommerce_version
    woocommerce_db_version woocommerce_calc_taxes woocommerce_prices_include_tax woocommerce_manage_stock
    woocommerce_weight_unit woocommerce_dimension_unit woocommerce_price_decimal_sep
    woocommerce_price_num_decimals woocommerce_date_type woocommerce_tax_based_on woocommerce_tax_display_*
    woocommerce_*_page_id woocommerce_*_enabled woocommerce_enable_* woocommerce_notify_*
    woocommerce_email_*_color woocommerce_myaccount_*_endpoint woocommerce_checkout_*_field
""")
#: A setting's words are read only if its name ends in one of these, singular or plural.
DESCRIBING_WORDS = _names("""
    name title label text description subject heading message notice caption tagline placeholder button
    instructions type kind mode status state method format style layout theme template skin color colour font
    family size align alignment position pos side display view icon unit currency country countries city
    region address destination zone timezone language lang locale charset role level capability order orderby
    sort direction frequency interval period schedule day week month version release channel environment
    provider mailer transport driver engine encryption protocol service plan category categories tag taxonomy
    page menu location class target action field column endpoint base rating visibility default enabled active
    requires dev minor major on front shop cart wplang
""")
SECRET_OPTIONS = _names("""
    phpclaw_settings mailserver_pass recovery_keys auth_key auth_salt secure_auth_key secure_auth_salt
    logged_in_key logged_in_salt nonce_key nonce_salt secret_key
""")

#: Plugins keep their logs and notes as comments of other types.
COMMENT_TYPES = ("", "comment", "pingback", "trackback", "review", "note", "order_note")
#: Joomla's own settings for a page, among which an extension may put its keys.
EXTENDED_COLUMNS = ("content.attribs", "menu.params")

PUBLIC_TYPES = ("post", "page", "attachment", "product", "product_variation")
#: These keep an order key in `post_password`, and are not protected posts.
ORDER_TYPES = ("shop_order", "shop_order_refund", "shop_subscription")
#: Not for visitors, but known to hold content.
PRIVATE_TYPES = (
    *ORDER_TYPES,
    *_names(
        "shop_order_placehold shop_coupon nav_menu_item wp_block wp_navigation wp_template wp_template_part"
    ),
)
#: Types whose text is code, settings, keys or a log, however it reads.
CLOSED_TYPES = _names("""
    custom_css customize_changeset oembed_cache user_request scheduled-action wpcode* *_code *-code code_*
    code-* *snippet* *script *scripts *_log *-log *_logs *-logs *mail *mails *webhook* *licen* *api_key*
    *api-key* *token* *secret* *credential* *passw*
""")
