"""One file that holds a whole console, and the way back from it. Neither needs an app."""

from phpclaw_admin.operations.backup.creating import back_up_before, create_backup
from phpclaw_admin.operations.backup.format import Contents
from phpclaw_admin.operations.backup.restoring import NotEmptyError, Restored, restore_backup

__all__ = ["Contents", "NotEmptyError", "Restored", "back_up_before", "create_backup", "restore_backup"]
