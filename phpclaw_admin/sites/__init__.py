"""The only way to a site's data: find it, connect read-only, hide its secrets."""
