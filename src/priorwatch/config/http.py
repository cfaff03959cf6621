"""The `http` section: where the status page is served, and its password."""

import os
import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from priorwatch.config.fields import Invalid, is_off
from priorwatch.config.mqtt import ConfigPath, authority
from priorwatch.config.secret import SecretSection


def default_address() -> str:
    return os.environ.get("PRIORWATCH_HTTP") or "127.0.0.1:8686"


def _host_and_port(value: Any) -> tuple[str, int]:
    match = re.fullmatch(r"(?:(?:\[([\w:.%]+)\]|([\w.-]*)):)?([0-9]{1,5})", str(value))
    if not match or int(match[3]) > 65535:
        raise ValueError("should be an address such as 127.0.0.1:8686, or false")
    return match[1] or match[2] or "127.0.0.1", int(match[3])


class HttpSettings(SecretSection):
    listen: Annotated[tuple[str, int], BeforeValidator(_host_and_port, json_schema_input_type=str | int)] = Field(
        default_factory=default_address, validate_default=True
    )
    """The address, such as 0.0.0.0:8686."""
    password: SecretStr | None = None
    password_file: ConfigPath | None = None
    """With a password, the page asks for it and can acknowledge, mute, accept and forget."""

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password is not None and self.password_file:
            raise Invalid("password_file", text="give either `password` or `password_file`")
        if self.password is not None and not self.password.get_secret_value():
            raise Invalid("password", text="is empty")
        return self

    def describe(self) -> str:
        access = "with a password" if self.password or self.password_file else "read-only"
        return f"http://{authority(*self.listen)}/, {access}"

    def read_password(self) -> str | None:
        """Raise Invalid if its file cannot be read, or holds none."""
        if not self.password_file:
            return self.password.get_secret_value() if self.password else None
        try:
            password = self.password_file.read_text("utf-8-sig").strip()
        except OSError as error:
            raise Invalid("password_file", text=f"cannot be read: {error.strerror}") from None
        except UnicodeError:
            raise Invalid("password_file", text="is not UTF-8 text; save it as UTF-8") from None
        if not password or "\n" in password:
            raise Invalid("password_file", text="should hold the password, on one line")
        return password


def _as_section(value: Any) -> Any:
    section = dict(value) if isinstance(value, dict) else {"listen": value}
    section["listen"] = default_address() if section.get("listen") is None else section["listen"]
    return None if is_off(section["listen"]) else section


Http = Annotated[
    HttpSettings | None,
    BeforeValidator(_as_section, json_schema_input_type=str | int | bool | HttpSettings),
    Field(default_factory=default_address, validate_default=True),
]
