"""The `mqtt` and `output` sections."""

import os
import ssl
from pathlib import Path
from string import punctuation
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    SecretStr,
    Tag,
    ValidationInfo,
    model_validator,
)

from priorwatch.config.fields import Invalid, Section, checked_by, is_off, is_on, one_or_more
from priorwatch.engine.routing.topics import UNSENDABLE, check_filter

PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Address(NamedTuple):
    """A broker's URL, taken apart. As text it leaves out the login and any query, which may be secret."""

    scheme: str
    host: str
    port: int
    path: str
    query: str
    username: str | None
    password: SecretStr | None

    @classmethod
    def parse(cls, url: str) -> "Address":
        try:
            parts = urlsplit(url)
            port = PORTS[parts.scheme] if parts.port is None else parts.port
            if parts.scheme not in PORTS or not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
                raise KeyError
            parts.hostname.encode("idna")
        except (KeyError, ValueError):
            raise ValueError("should be a URL such as mqtt://host:1883, with mqtt, mqtts, ws or wss") from None
        username = None if parts.username is None else unquote(parts.username)
        password = None if parts.password is None else SecretStr(unquote(parts.password))
        path, query = quote(parts.path, punctuation), quote(parts.query, punctuation)
        return cls(parts.scheme, parts.hostname, port, path, query, username, password)

    @property
    def secure(self) -> bool:
        return self.scheme in ("mqtts", "wss")

    def __str__(self) -> str:
        return f"{self.scheme}://{authority(self.host, self.port)}{self.path}"


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path()
    return folder / os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises if `~name` is no user)


def _check_plain_topic(text: str) -> None:
    check_filter(text)
    if "+" in text or "#" in text or text.startswith("$") or text.endswith("/"):
        raise ValueError("should be a topic with no wildcard, no leading $ and no trailing /")


def _check_sendable(text: str) -> None:
    if not 0 < len(text) <= 1024 or UNSENDABLE.search(text):
        raise ValueError("should have 1 to 1024 characters, and no control characters")


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
PlainTopic = Annotated[str, checked_by(_check_plain_topic)]
Url = Annotated[str, checked_by(Address.parse)]
Urls = Annotated[list[Url], one_or_more(str), Field(min_length=1, repr=False)]


class TlsSettings(Section):
    ca: ConfigPath | None = None
    """The authority that signed the broker's certificate. Left out, the system's authorities are trusted."""
    cert: ConfigPath | None = None
    key: ConfigPath | None = None

    @model_validator(mode="after")
    def _key_has_cert(self) -> Self:
        if self.key and not self.cert:
            raise Invalid("key", text="needs its `cert`")
        return self

    def context(self) -> ssl.SSLContext:
        key = "ca"
        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.ca:
                # Python 3.13 wants extensions that a home-made authority lacks. The chain and name are still checked.
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            key = "cert"
            if self.cert:
                context.load_cert_chain(self.cert, self.key, password="")
        except OSError as error:
            text = f"cannot be loaded ({error.strerror}); it should be a PEM file, with an unencrypted key"
            raise Invalid("tls", key, text=text) from None
        return context


class BrokerSettings(Section):
    """How to reach a broker."""

    section: ClassVar[str]
    """The top-level key that these settings stand under."""

    url: Urls
    """The broker's URL. If there are several, they are tried in turn."""
    username: str | None = None
    password: SecretStr | None = None
    password_file: ConfigPath | None = None
    tls: TlsSettings | None = None
    protocol: Annotated[
        Literal["auto", "5", "3.1.1"],
        BeforeValidator(str, json_schema_input_type=Literal["auto", 5, "5", "3.1.1"]),
    ] = "auto"
    client_id: Annotated[str, checked_by(_check_sendable)] | None = None
    """Left out, one is made and kept in the state file."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.password and self.password_file:
            raise Invalid("password_file", text="give either `password` or `password_file`")
        addresses = self.addresses()
        if (self.password or self.password_file) and not (self.username or addresses[0].username):
            raise Invalid("username", text="is required with a password")
        if self.tls and not all(address.secure for address in addresses):
            raise Invalid("url", text="would not be encrypted: with `tls`, use mqtts:// or wss://")
        return self

    def addresses(self) -> list[Address]:
        return [Address.parse(url) for url in self.url]

    def login(self, address: Address) -> tuple[str | None, bytes | None]:
        """The user name and the password. A password file is read afresh each time."""
        username, secret = self.username or address.username, self.password or address.password
        if not self.password_file:
            return username, secret.get_secret_value().encode() if secret else None
        try:
            return username, self.password_file.read_bytes().rstrip(b"\r\n")
        except OSError as error:
            raise Invalid("password_file", text=f"cannot be read: {error.strerror}") from None

    def ssl_context(self, address: Address) -> ssl.SSLContext | None:
        return (self.tls or TlsSettings()).context() if address.secure else None

    def check_files(self) -> None:
        """Raise Invalid unless the password file and the certificates can be read."""
        for address in self.addresses():
            self.login(address)
            self.ssl_context(address)


class MqttSettings(BrokerSettings):
    """The broker that the readings come from, and the names of the daemon's own topics."""

    section = "mqtt"

    url: Urls = ["mqtt://localhost:1883"]
    """The broker's URL. If there are several, they are tried in turn."""
    prefix: PlainTopic = "priorwatch"
    """The root of all output topics."""
    status_topic: PlainTopic | None = None
    """Where the daemon says whether it is online. Daemons that share a prefix each need their own."""

    def status(self) -> str:
        return self.status_topic or f"{self.prefix}/status"


class OutputSettings(BrokerSettings):
    """A second broker, for all that the daemon publishes and for its commands. It takes no login from `mqtt`."""

    section = "output"

    @classmethod
    def _remedy(cls, key: str, valid: list[str]) -> str:
        if key in MqttSettings.model_fields:
            return "it belongs under mqtt, and holds for the output broker too"
        return super()._remedy(key, valid)


def _as_output(value: Any) -> Any:
    if is_on(value) or is_off(value):
        return is_on(value)
    return value if isinstance(value, dict) else {"url": value}


Output = Annotated[
    Annotated[bool, Tag("switch")] | Annotated[OutputSettings, Tag("broker")],
    Discriminator(lambda value: "switch" if isinstance(value, bool) else "broker"),
    BeforeValidator(_as_output, json_schema_input_type=bool | str | list[str] | OutputSettings),
]
"""True is the broker in `mqtt`, and false is nowhere."""
