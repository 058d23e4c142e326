"""Tools that work on files, commands and URLs."""

from phpclaw_admin.tools.pack import ToolPack

TOOLS = ToolPack(
    __name__,
    code_search="code_search.CodeSearch",
    file_edit="file_edit.FileEdit",
    file_read="file_read.FileRead",
    file_write="file_write.FileWrite",
    http_request="http_request.HttpRequest",
    project_info="project_info.ProjectInfo",
    shell_exec="shell_exec.ShellExec",
    zip_package="zip_package.ZipPackage",
)
