"""Builds an agent from settings, checks ownership, runs and records a turn."""
