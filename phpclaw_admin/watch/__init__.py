"""What the console does unasked: site checks, change history, alerts and scheduled reports."""
