"""The settings in force: a site's overrides, over the console's, over the defaults."""

from dataclasses import dataclass
from typing import Any

from phpclaw_admin.store.settings import CONSOLE_WIDE, Layer, Secret, read_layers
from phpclaw_admin.store.settings_table import SETTINGS

MASK = "********"


@dataclass(frozen=True)
class Settings:
    #: The console's layer, then any that override it. Each holds only what was saved in it.
    layers: tuple[Layer, ...]

    def __getitem__(self, key: str) -> Any:
        """A secret comes as its text."""
        value = next((layer[key] for layer in reversed(self.layers) if key in layer), SETTINGS[key].default)
        return value.value if isinstance(value, Secret) else value

    def shown(self, key: str) -> str:
        """As a form field or the terminal shows it, with secrets masked."""
        if SETTINGS[key].kind == "secret":
            return MASK if self[key] else ""
        return SETTINGS[key].show(self[key])

    def overrides(self, key: str) -> bool:
        """Whether the topmost layer sets it."""
        return key in self.layers[-1]

    def down_to(self, key: str) -> "Settings":
        """The settings as the layer that supplies `key` sees them."""
        depth = max((index for index, layer in enumerate(self.layers) if key in layer), default=0)
        return Settings(self.layers[: depth + 1])

    def with_layer(self, layer: Layer) -> "Settings":
        return Settings((*self.layers, layer))


def settings_for(site: str = CONSOLE_WIDE) -> Settings:
    layers = read_layers(site)
    return Settings(tuple(layers[name] for name in dict.fromkeys((CONSOLE_WIDE, site))))
