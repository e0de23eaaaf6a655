"""How files are read."""

from typing import Annotated, Literal

from pydantic import field_validator

from sentuit.settings.base import Lower
from sentuit.settings.model import ModelSettings


class FileSettings(ModelSettings):
    """All that reading and labelling a file needs."""

    format: Annotated[Literal["auto", "lines", "json", "table"], Lower] = "auto"
    encoding: str | None = None

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("name an encoding such as utf-8, windows-1252 or utf-16-le") from None
        return name
