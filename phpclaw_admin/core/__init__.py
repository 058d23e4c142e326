"""The app without its routes, config.toml and the extension registry."""
