"""Every setting: its declaration, what is saved, what is in force, and changes to it."""
