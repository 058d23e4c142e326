"""The settings in force: a site's overrides, over the console's, over the defaults."""

from dataclasses import dataclass
from typing import Any

from phpclaw_admin.settings.saved import CONSOLE_WIDE, Layer, Override, Secret, read_layers
from phpclaw_admin.settings.table import SETTINGS

MASK = "********"
DENIED = "tool_deny"


@dataclass(frozen=True)
class Settings:
    #: The console's layer, then any that override it. Each holds only what was saved in it.
    layers: tuple[Layer, ...]

    def __getitem__(self, key: str) -> Any:
        """A secret comes as its text."""
        setting = SETTINGS[key]
        value = _plain(self.layers[0].get(key, setting.default))
        for saved in (layer[key] for layer in self.layers[1:] if key in layer):
            # No site lifts a denial, whoever set it up.
            only_tightens = key == DENIED or (setting.is_limit and _is_confined(saved))
            value = setting.stricter(value, _plain(saved)) if only_tightens else _plain(saved)
        return value

    def own(self, key: str) -> Any:
        """What the topmost layer has, in force or not; else the default."""
        return _plain(self.layers[-1].get(key, SETTINGS[key].default))

    @property
    def console_wide(self) -> "Settings":
        return Settings(self.layers[:1])

    @property
    def granted(self) -> "Settings":
        """Only what those who manage the console have set."""
        kept = (
            {key: saved for key, saved in each.items() if not _is_confined(saved)} for each in self.layers
        )
        return Settings(tuple(kept))

    @property
    def shared_rate_limit(self) -> int:
        """The console's allowance, if the site must draw on it as well as on its own; else 0."""
        is_confined = _is_confined(self.layers[-1].get("rate_limit_rpm"))
        return int(self.console_wide["rate_limit_rpm"]) if is_confined else 0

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


def _plain(saved: Any) -> Any:
    return saved.value if isinstance(saved, Secret | Override) else saved


def _is_confined(saved: Any) -> bool:
    return isinstance(saved, Override) and saved.is_confined
