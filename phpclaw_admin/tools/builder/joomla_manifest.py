"""A Joomla extension's XML manifest, and what it must declare."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl, Locator

from defusedxml import sax

from phpclaw_admin.tools.builder.packager import HEADER_BYTES, Problem
from phpclaw_admin.tools.workspace.bundle import Bundle
from phpclaw_admin.tools.workspace.paths import MIB

EXTENSION_TYPES = ("plugin", "component", "module")
_MAX_BYTES = MIB


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    parent: "Element | None"
    chunks: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.chunks).strip()


@dataclass(frozen=True)
class Manifest:
    path: str
    #: In document order, the root first.
    elements: list[Element]

    @property
    def extension_type(self) -> str:
        return self.elements[0].attributes.get("type", "")

    @property
    def namespace(self) -> str | None:
        """The namespace of the classes in src/."""
        declared = (item.text for item in self.find("namespace") if item.attributes.get("path") == "src")
        return next(declared, "").strip("\\") or None

    def find(self, *tags: str) -> list[Element]:
        return [element for element in self.elements if element.tag in tags]

    def problem(self, element: Element, message: str) -> Problem:
        return Problem(self.path, element.line, message)


class _Collector(ContentHandler):
    """SAX, because ElementTree forgets line numbers."""

    def __init__(self) -> None:
        super().__init__()
        self.elements: list[Element] = []
        self.position = Locator()
        self._open: Element | None = None

    def setDocumentLocator(self, locator: Locator) -> None:  # noqa: N802
        self.position = locator

    def startElement(self, name: str, attrs: AttributesImpl) -> None:  # noqa: N802
        self._open = Element(name, dict(attrs.items()), self.position.getLineNumber() or 1, self._open)
        self.elements.append(self._open)

    def endElement(self, name: str) -> None:  # noqa: N802
        self._open = self._open.parent if self._open else None

    def characters(self, content: str) -> None:
        if self._open:
            self._open.chunks.append(content)


def find_manifest(bundle: Bundle) -> Manifest | Problem:
    """The top-level XML file that declares the extension, or why there is none."""
    preferred = (f"{bundle.name}.xml", "manifest.xml")
    others = (path for path in bundle.files if "/" not in path and path.endswith(".xml"))
    outcomes = [
        _read(path, bundle.files[path])
        for path in dict.fromkeys((*preferred, *others))
        if b"<extension" in bundle.files.get(path, b"")[:HEADER_BYTES]
    ]
    needed = (
        f'a manifest with <extension type="plugin">, component or module in its first {HEADER_BYTES} bytes'
    )
    return outcomes[0] if outcomes else Problem(preferred[0], 1, f"must be {needed}.")


def _read(path: str, content: bytes) -> Manifest | Problem:
    if len(content) > _MAX_BYTES:
        return Problem(path, 1, f"is over {_MAX_BYTES // MIB} MiB, too large for a manifest.")
    collector = _Collector()
    try:
        sax.parseString(content, collector)
    except SAXParseException as error:
        return Problem(path, error.getLineNumber() or 1, f"is not well-formed XML: {error.getMessage()}.")
    except (ValueError, LookupError):
        return Problem(
            path, 1, "must be UTF-8 XML that declares no entities and refers to no other document."
        )
    manifest = Manifest(path, collector.elements)
    root = manifest.elements[0]
    if root.tag != "extension" or manifest.extension_type not in EXTENSION_TYPES:
        return manifest.problem(root, 'must have the root <extension type="plugin">, component or module.')
    return manifest


def check_listed_files(manifest: Manifest, bundle: Bundle) -> Iterator[Problem]:
    for element in manifest.find("filename", "folder", "language", "scriptfile"):
        base = element.parent.attributes.get("folder", "") if element.parent else ""
        path = PurePosixPath(base, element.text).as_posix()
        if path not in (bundle.folders if element.tag == "folder" else bundle.files):
            yield manifest.problem(
                element, f"lists {path} in <{element.tag}>, but the package would lack it."
            )


def check_plugin_manifest(manifest: Manifest, slug: str) -> Iterator[Problem]:
    root = manifest.elements[0]
    # Joomla takes the attribute from a <folder> as well, and its own plugins put it there.
    naming = [element for element in manifest.find("filename", "folder") if "plugin" in element.attributes]
    if not naming:
        place = next(iter(manifest.find("files")), root)
        yield manifest.problem(place, f'needs a <filename plugin="{slug}"> inside <files>.')
    for element in naming:
        if element.attributes["plugin"] != slug:
            yield manifest.problem(element, f'must say plugin="{slug}", the name of the folder.')
    if manifest.namespace is None:
        place = next(iter(manifest.find("namespace")), root)
        yield manifest.problem(place, 'needs <namespace path="src"> with the namespace of the classes.')
    for element in manifest.find("languages"):
        if element.attributes.get("folder") != "language":
            yield manifest.problem(element, '<languages> needs folder="language".')
