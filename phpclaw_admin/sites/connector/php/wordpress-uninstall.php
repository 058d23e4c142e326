<?php
/** Removes the connector's used nonces, which are all that it has stored. */

declare(strict_types=1);

foreach (defined('WP_UNINSTALL_PLUGIN') ? [WP_CONTENT_DIR . '/uploads', WP_CONTENT_DIR, get_temp_dir()] : [] as $parent) {
    array_map('unlink', glob("$parent/phpclaw-connector-{{id}}/*") ?: []);
    @rmdir("$parent/phpclaw-connector-{{id}}");
}
