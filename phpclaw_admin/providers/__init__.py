"""Model providers: one adapter per wire format, and the wrappers around them."""
