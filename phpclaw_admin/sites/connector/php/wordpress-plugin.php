<?php
/**
 * Plugin Name: phpClaw Connector ({{name}})
 * Description: Lets one phpClaw Admin console read {{address}}. It changes nothing. Deactivate it to end that access.
 * Version: {{version}}
 * Requires PHP: 7.4
 * Update URI: false
 * License: MIT
 */

declare(strict_types=1);

// Any other request to the site costs this one comparison.
if (defined('ABSPATH') && ($_GET['phpclaw'] ?? null) === '{{id}}') {
    // Page caches know this constant.
    defined('DONOTCACHEPAGE') || define('DONOTCACHEPAGE', true);
    require __DIR__ . '/WordPress.php';
    (new PhpClawConnector\WordPress(require __DIR__ . '/site.php'))->serve();
}
