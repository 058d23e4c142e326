"""What a connector says. A site may have been broken into, so each reply is checked against these types."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, Field

_Version = Annotated[str, Field(pattern=r"^[0-9][0-9A-Za-z.+~_-]{0,79}$")]


class Facts(BaseModel):
    """These come with every reply."""

    #: Of the connector, the CMS and PHP.
    version: int
    cms: _Version
    php: _Version
    dialect: Literal["mysql", "postgresql"]
    prefix: str
    blog_id: int | None = None
    #: A few of WordPress's constants or Joomla's properties, none of them secret.
    settings: dict[str, str]


class Installed(BaseModel):
    """A plugin by its file, or a theme by its folder."""

    file: str
    name: str
    version: str
    #: The newer version that the last check found.
    offered: str
    author: str = ""
    description: str = ""
    url: str = ""


class Inventory(BaseModel):
    """For WordPress this costs a load of the whole site, with all its plugins."""

    plugins: list[Installed] = []
    themes: list[Installed] = []
    #: When "core", "plugins" and "themes" were last checked for updates, if that is on record.
    checked: dict[str, int] = {}
    core_offered: str = ""
    public_types: list[Annotated[str, Field(pattern=r"^[\w-]{1,20}$")]] = []
    #: Joomla's extensions: the title for each name.
    titles: dict[str, str] = {}

    def update_record(self, subject: str) -> dict[str, object]:
        """In the form that WordPress stores it. Empty if there is none."""
        if subject not in self.checked:
            return {}
        installed = {"plugins": self.plugins, "themes": self.themes}.get(subject, [])
        return {
            "last_checked": self.checked[subject],
            "response": {one.file: {"new_version": one.offered, "name": one.name} for one in installed},
            "updates": {0: {"response": "upgrade", "current": self.core_offered}}
            if self.core_offered
            else {},
        }


class Log(BaseModel):
    size: int
    tail: Base64Bytes


class StatementResult(BaseModel):
    #: Each one's name, the server's number for its type, and whether it holds bytes.
    columns: list[tuple[str, int, bool]] = []
    #: Cells in base64, or - for NULL, with commas between.
    rows: list[str] = []
    warnings: list[int] = []
    seconds: float = 0.0
    #: The server's code, SQLSTATE and words. The connector's own states are "refused", "size" and "time".
    error: tuple[int, str, str] | None = None


class Reply(BaseModel):
    facts: Facts
    inventory: Inventory | None = None
    log: Log | None = None
    #: For the first statements, at least one. The rest did not run.
    results: list[StatementResult] = []


class Envelope(BaseModel):
    """The part that is not encrypted."""

    nonce: str | None = None
    sealed: Base64Bytes = b""
    refused: str | None = None
    time: Annotated[int, Field(ge=0, lt=2**40)] = 0
