"""Who is calling, and what they may open: every credential, and the lockout."""
