"""Tools that work on files, commands and URLs."""

from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.workspace.code_search import CodeSearch
from phpclaw_admin.tools.workspace.file_edit import FileEdit
from phpclaw_admin.tools.workspace.file_read import FileRead
from phpclaw_admin.tools.workspace.file_write import FileWrite
from phpclaw_admin.tools.workspace.http_request import HttpRequest
from phpclaw_admin.tools.workspace.project_info import ProjectInfo
from phpclaw_admin.tools.workspace.shell_exec import ShellExec
from phpclaw_admin.tools.workspace.zip_package import ZipPackage

TOOLS: tuple[Tool, ...] = (
    CodeSearch(),
    FileEdit(),
    FileRead(),
    FileWrite(),
    HttpRequest(),
    ProjectInfo(),
    ShellExec(),
    ZipPackage(),
)
