"""Run SQL that a model wrote, safely even when the database account may write.

The statement is parsed (`parsing`), checked against allowlists (`allowlist`) and given a secret-free view
in place of each table (`rewriting`, `views`). Only SQL written anew from that tree reaches the server.
`guard.run_guarded` does all of it. Import it when first needed: sqlglot is slow to load.
"""
