"""A site's `wp-config.php` or `configuration.php`: parsed, never run."""
