"""A tool's result for a person: as a card, a spreadsheet or a digest."""
