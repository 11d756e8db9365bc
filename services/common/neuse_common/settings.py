"""Settings come from `NEUSE_*` environment variables. Each service adds its own subclass of `EnvironmentSettings`."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from pydantic import SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from neuse.errors import NotConfigured

DEFAULT_PORTS = {"orchestrator": 7450, "scorer": 7451, "checker": 7452, "generator": 7453}


class EnvironmentSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NEUSE_", env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problem = error.errors()[0]
            name = "NEUSE_" + "_".join(map(str, problem["loc"][:1])).upper()
            raise NotConfigured(f"The setting {name} is not valid: {problem['msg']}.") from None


class Settings(EnvironmentSettings):
    home: Path = Path("~/.neuse")
    store_url: str = ""  # empty means a folder in the home
    max_upload_bytes: int = 8 << 30
    token: SecretStr = SecretStr("")
    idle_seconds: float = 900  # the local daemon exits after this long without work
    drain_seconds: float = 25

    @property
    def home_folder(self) -> Path:
        folder = self.home.expanduser().absolute()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder
