"""Reach a site by its address, through a plugin that only reads. The plugin's source is in `php/`."""
