"""Check a site's own API credentials against its database, by the rules of its CMS."""
