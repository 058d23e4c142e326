<?php
/** What the connector needs from WordPress. */

declare(strict_types=1);

namespace PhpClawConnector;

require __DIR__ . '/Connector.php';

final class WordPress extends Connector
{
    private const LOG_BYTES = 2097152;
    private const SETTINGS = ['DB_CHARSET', 'UPLOADS', 'WP_CONTENT_URL', 'CUSTOM_USER_TABLE', 'CUSTOM_USER_META_TABLE'];

    protected function address(): string
    {
        return (string) get_option('home');
    }

    /** The uploads folder is the one that all of a site's web servers share. */
    protected function folders(): array
    {
        return [WP_CONTENT_DIR . '/uploads', WP_CONTENT_DIR, get_temp_dir()];
    }

    protected function connect(): Database
    {
        if (is_a($GLOBALS['wpdb'], 'WP_SQLite_DB') || !class_exists('mysqli')) {
            throw new Refusal('database');
        }
        return new MySql((new \wpdb(DB_USER, DB_PASSWORD, DB_NAME, DB_HOST))->dbh);
    }

    protected function facts(): array
    {
        $settings = ['WP_HOME' => $this->address(), 'WP_SITEURL' => (string) get_option('siteurl')];
        foreach (self::SETTINGS as $name) {
            $settings[$name] = defined($name) ? (string) constant($name) : '';
        }
        // Security plugins falsify the global variable.
        require ABSPATH . WPINC . '/version.php';
        return [
            'cms' => $wp_version,
            'dialect' => 'mysql',
            'prefix' => $GLOBALS['wpdb']->base_prefix,
            'blog_id' => is_multisite() ? get_current_blog_id() : null,
            'settings' => $settings,
        ];
    }

    /** WPINC is the first constant after wp-config.php's. A plugin's `..._KEY` is mostly a meta key's name. */
    protected function configuration(): array
    {
        $constants = get_defined_constants(true)['user'];
        $end = array_search('WPINC', array_keys($constants), true);
        $configured = array_slice($constants, 0, (int) $end);
        return isset($configured['DB_PASSWORD']) ? $configured : $constants;
    }

    protected function whenLoaded(callable $answer): void
    {
        add_action('wp_loaded', $answer, PHP_INT_MIN, 0);
    }

    /** Updates are those of WordPress's own last check, wherever it keeps them. We start none. */
    protected function inventory(): array
    {
        require_once ABSPATH . 'wp-admin/includes/plugin.php';
        $checks = $plugins = $themes = [];
        foreach (['core', 'plugins', 'themes'] as $subject) {
            $checks[$subject] = (array) (get_site_transient("update_$subject") ?: []);
        }
        $offer = fn (string $subject, string $file): string
            => (string) (((array) ($checks[$subject]['response'][$file] ?? []))['new_version'] ?? '');
        foreach (get_plugins() as $file => $plugin) {
            $plugins[] = [
                'file' => $file,
                'name' => $plugin['Name'],
                'version' => $plugin['Version'],
                'offered' => $offer('plugins', $file),
                'author' => $plugin['Author'],
                'description' => $plugin['Description'],
                'url' => $plugin['PluginURI'],
            ];
        }
        foreach (wp_get_themes() as $folder => $theme) {
            $themes[] = [
                'file' => (string) $folder,
                'name' => (string) $theme->get('Name'),
                'version' => (string) $theme->get('Version'),
                'offered' => $offer('themes', (string) $folder),
            ];
        }
        $checks = array_filter($checks);
        $upgrades = wp_list_filter((array) ($checks['core']['updates'] ?? []), ['response' => 'upgrade']);
        $public = array_filter(get_post_types(['public' => true]), 'is_post_type_viewable');
        return [
            'plugins' => $plugins,
            'themes' => $themes,
            'checked' => (object) array_map(fn (array $check): int => (int) ($check['last_checked'] ?? 0), $checks),
            'core_offered' => (string) (current($upgrades)->current ?? ''),
            'public_types' => array_values($public),
        ];
    }

    protected function log(): ?array
    {
        $named = defined('WP_DEBUG_LOG') && is_string(WP_DEBUG_LOG) ? WP_DEBUG_LOG : '';
        $isPath = !in_array(strtolower($named), ['', '0', '1', 'true', 'false'], true);
        // PHP would otherwise remember where a link led earlier.
        clearstatcache(true);
        $path = (string) @realpath($isPath ? $named : WP_CONTENT_DIR . '/debug.log');
        if (preg_match('/\.php$|^\.(env|ht)/i', basename($path)) || !is_file($path) || !is_readable($path)) {
            return null;
        }
        $size = (int) filesize($path);
        $tail = file_get_contents($path, false, null, max(0, $size - self::LOG_BYTES), self::LOG_BYTES);
        return ['size' => $size, 'tail' => (string) $tail];
    }
}
