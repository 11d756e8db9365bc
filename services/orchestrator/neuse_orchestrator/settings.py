"""The orchestrator's own settings."""

from __future__ import annotations

from pydantic import Field, SecretStr

from neuse_common.settings import EnvironmentSettings


class OrchestratorSettings(EnvironmentSettings):
    scorer_address: str = ""  # empty means this process if it hosts the service, or else loopback
    checker_address: str = ""
    generator_address: str = ""
    database_url: SecretStr = SecretStr("")  # empty means SQLite in the home
    executor_id: str = ""  # empty means a new one for each process
    takeover_seconds: float = Field(20, ge=1, le=3600)  # how long a replica may be silent and keep its jobs
    max_running_jobs: int = Field(16, ge=1)  # in each replica
    max_queued_jobs: int = Field(10_000, ge=1)
