"""Where settings come from. Later layers win.

1. the default
2. `user`: the user's config.toml
3. `consent`: what the user switched on for this one store, at this one path
4. `project`: `.context/config.toml`, which is untrusted, and so can only take consent away
"""

import os
import tomllib
import unicodedata
from collections.abc import Iterator
from typing import Any, Literal, cast

from attrs import frozen

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.settings import SETTINGS, Setting, T, setting_named
from ctx_runtime.base.system import make_folder, read_file, replace_file, stamp_if_reachable
from ctx_runtime.store.home import home, project_folder
from ctx_runtime.store.identity import read_identity
from ctx_runtime.text.encoding import decode, read_saved, unfenced
from ctx_runtime.workspace.layout import Layout

Layer = Literal["user", "consent", "project"]


@frozen
class Settings:
    values: dict[str, object]
    sources: dict[str, Layer]
    # Entries that were skipped, and why. A mistake in one file must not stop an agent's work.
    problems: tuple[str, ...]

    def __getitem__(self, setting: Setting[T]) -> T:
        return cast(T, self.values.get(setting.key, setting.default))


class SettingsFiles:
    def __init__(self, layout: Layout) -> None:
        self.files: dict[Layer, str] = {"user": os.path.join(home(), "config.toml")}
        if identity := read_identity(layout):
            self.files["consent"] = os.path.join(
                project_folder(layout.root, identity.store_id), "consent.toml"
            )
        self.files["project"] = layout.config
        self._loaded: tuple[list[str | None], Settings] | None = None

    def load(self) -> Settings:
        """The settings as they are now. The files are read again only when they have changed."""
        stamps = [stamp_if_reachable(path) for path in self.files.values()]
        if self._loaded is None or self._loaded[0] != stamps:
            self._loaded = stamps, self._read()
        return self._loaded[1]

    def set(self, setting: Setting[Any], value: object, *, for_user: bool = False) -> Layer:
        """Write the value to the file where it belongs, keeping that file's comments and order."""
        import tomlkit

        value = setting.checked(value)
        layer: Layer = "consent" if setting.needs_consent else "project"
        if for_user or setting.user_only:
            layer = "user"
        if layer == "user" and setting.needs_consent:
            raise InvalidRequest(f"{setting.key} is chosen for one project at a time; leave out --user")
        if layer not in self.files:
            raise InvalidRequest("this store has not been migrated; run `ctx migrate v1 --apply` first")
        path = os.path.realpath(self.files[layer])
        if layer == "project" and os.path.islink(self.files[layer]):
            raise InvalidRequest(f"{self.files[layer]} is a link to {path}; edit that file yourself")
        section, _, name = setting.key.partition(".")
        if (saved := decode(read_file(path) or b"")).doubt:
            raise InvalidRequest(f"{path} was not changed: {saved.doubt}")
        try:
            document = tomlkit.parse(_as_toml(saved.text))
            if setting.key in document:
                document[setting.key] = value
            else:
                document.setdefault(section, {})[name] = value
        except (ValueError, TypeError, tomlkit.exceptions.TOMLKitError) as error:
            raise InvalidRequest(f"{path} is not valid ({error}); correct it first") from None
        make_folder(os.path.dirname(path), 0o700)
        replace_file(path, [tomlkit.dumps(document).encode()])
        return layer

    def _read(self) -> Settings:
        values: dict[str, object] = {}
        sources: dict[str, Layer] = {}
        problems = []
        for layer, path in self.files.items():
            try:
                entries = list(_flatten(tomllib.loads(_as_toml(read_saved(path)))))
            except (FileNotFoundError, NotADirectoryError):
                continue
            except (OSError, ValueError, RecursionError) as error:
                problems.append(f"{path} is not valid TOML: {error}")
                # It may have been meant to refuse something.
                entries = [
                    (s.key, False) for s in SETTINGS.values() if s.needs_consent and layer == "project"
                ]
            for key, value in entries:
                try:
                    values[key] = _admitted(setting_named(key), value, layer)
                    sources[key] = layer
                except InvalidRequest as error:
                    problems.append(f"{path}: {error}")
        return Settings(values, sources, tuple(problems))


def _admitted(setting: Setting[Any], value: object, layer: Layer) -> object:
    if setting.choices and isinstance(value, str):
        value = unicodedata.normalize("NFKC", value).lower().rstrip(". ")
    checked = setting.checked(value)
    switches_on = setting.needs_consent and layer != "consent" and checked != setting.default
    if switches_on or (setting.user_only and layer != "user"):
        raise InvalidRequest(f"this file cannot set {setting.key}; use `ctx config set`")
    return checked


def _as_toml(text: str) -> str:
    """A setting pasted from a page or a chat may bring no-break spaces and a fence with it."""
    return unfenced(text).replace("\xa0", " ")


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
