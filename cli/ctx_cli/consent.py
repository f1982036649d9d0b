"""Giving and withdrawing consent to a feature, for one project."""

from ctx_ipc import control
from ctx_ipc.client import Client
from ctx_runtime.errors import InvalidRequest
from ctx_runtime.settings import Setting, T
from ctx_runtime.store.config import Config


def switch(client: Client, setting: Setting[bool], on: bool) -> None:
    choose(client, setting, on)


def choose(client: Client, setting: Setting[T], value: T) -> None:
    control.require_migrated(client.layout)
    config = Config(client.layout)
    config.set(setting, value)
    if config.load()[setting] != value:
        raise InvalidRequest(f"{client.layout.config} switches {setting.key} off, or is not valid; mend it")
