"""Settings come from `NEUSE_*` environment variables. Each service adds its own subclass of `EnvironmentSettings`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, SecretStr, ValidationError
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
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if not problem["loc"]:
                raise NotConfigured(f"The settings do not fit together: {reason}.") from None
            name = f"{cls.model_config['env_prefix']}{problem['loc'][0]}".upper()
            raise NotConfigured(f"The setting {name} is not valid: {reason}.") from None


class Settings(EnvironmentSettings):
    home: Path = Path("~/.neuse")
    store_url: str = ""  # empty means a folder in the home
    replica: NonNegativeInt = 0  # a pod's index; above 0, state must be shared
    max_upload_bytes: PositiveInt = 8 << 30
    idle_seconds: float = Field(default=900, gt=0)  # the local daemon exits after this long without work
    drain_seconds: float = Field(default=25, ge=0, allow_inf_nan=False)

    token: SecretStr = SecretStr("")
    tls_cert: Path | None = None
    tls_key: Path | None = None
    # Separate from NEUSE_TLS_CA: an authority that is trusted for servers need not be trusted for clients.
    tls_client_ca: Path | None = None

    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    probe_address: str = ""
    metrics_address: str = ""
    metrics_token: SecretStr = SecretStr("")

    @property
    def home_folder(self) -> Path:
        folder = self.home.expanduser().absolute()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise NotConfigured(f"Cannot use {folder} as NEUSE_HOME: {error.strerror}.") from None
        return folder
