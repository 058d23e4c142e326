"""The phpClaw Cloud client: tracing, and the scan guard."""
