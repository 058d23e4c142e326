"""The production server behind `serve` and `demo`."""
