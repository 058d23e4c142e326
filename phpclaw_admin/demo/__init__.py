"""Seeded generators of sample sites."""
