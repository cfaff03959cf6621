"""`priorwatch init`"""

import asyncio
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic import SecretStr, ValidationError

from priorwatch.cli.exits import FAILED, fail, require_posix
from priorwatch.config.fields import Invalid
from priorwatch.config.mqtt import Address, MqttSettings
from priorwatch.discover.draft import PASSWORD_VARIABLE, draft
from priorwatch.discover.proposals import left_out, propose
from priorwatch.discover.report import findings, why_nothing
from priorwatch.engine.routing.subscriptions import disjoint
from priorwatch.engine.routing.topics import check_filter

_USER_HELP = f"Log in as this user. The password comes from --password-file, {PASSWORD_VARIABLE}, the URL or a prompt."


def init(
    url: Annotated[str, typer.Option(help="The broker's URL, with mqtt, mqtts, ws or wss.")] = "mqtt://localhost:1883",
    seconds: Annotated[float, typer.Option(min=0, help="How long to listen. Ctrl-C ends it early.")] = 60,
    topic: Annotated[list[str] | None, typer.Option(help="Listen only to this filter. May be repeated.")] = None,
    output: Annotated[
        str, typer.Option("--output", "-o", help="A new file to write, or - to print.")
    ] = "priorwatch.yaml",
    username: Annotated[str | None, typer.Option(help=_USER_HELP)] = None,
    password_file: Annotated[Path | None, typer.Option(help="A file that holds the password.")] = None,
    ca: Annotated[Path | None, typer.Option(help="The authority that signed the broker's certificate.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Watch all fields, not just the main ones.")] = False,
) -> None:
    """Listen to a broker for a while, then write a commented config for the sensors heard."""
    require_posix()
    from priorwatch.cli.listening import listen

    if output != "-":
        _check_writable(Path(output))
    filters = _filters(topic or ["#"])
    mqtt = _settings(url, username, password_file, ca)
    census = asyncio.run(listen(mqtt, filters, seconds))
    proposals = propose(census, everything)
    if not proposals:
        fail(why_nothing(census, filters), FAILED)
    print(findings(census, proposals), file=sys.stderr)
    text = draft(mqtt, proposals, left_out(census, proposals)).encode()
    if output == "-":
        sys.stdout.buffer.write(text)
    else:
        _write(Path(output), text)
        print(f"Wrote {output}. Look it over, then: priorwatch run {output}", file=sys.stderr)
    if not mqtt.password_file and (mqtt.password or mqtt.addresses()[0].password):
        print(f"The password is not in the config: the daemon reads it from {PASSWORD_VARIABLE}.", file=sys.stderr)


def _check_writable(path: Path) -> None:
    if os.path.lexists(path):
        fail(f"{path} already exists, and init never overwrites a file: choose another with --output")
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        fail(f"{path} cannot be written: its folder is missing or read-only")


def _write(path: Path, text: bytes) -> None:
    try:
        with path.open("xb") as file:
            file.write(text)
    except OSError as error:
        sys.stdout.buffer.write(text)
        fail(f"{path} cannot be written ({error.strerror}), so the config went to standard output", FAILED)


def _filters(topics: list[str]) -> list[str]:
    try:
        for text in topics:
            check_filter(text)
    except ValueError as error:
        fail(f"--topic: {error}")
    return disjoint(topics)


def _settings(url: str, username: str | None, password_file: Path | None, ca: Path | None) -> MqttSettings:
    try:
        address = Address.parse(url)
    except ValueError as error:
        fail(f"--url {error}")
    if ca and not address.secure:
        fail("--ca needs a URL that starts with mqtts:// or wss://")
    needs_password = (username or address.username) and not (password_file or address.password)
    login = {"username": username, "password": _password() if needs_password else None, "password_file": password_file}
    try:
        mqtt = MqttSettings.model_validate({"url": url, "tls": ca and {"ca": ca}, **login}, context=Path.cwd())
        mqtt.check_files()
    except ValidationError:
        fail("a password needs its --username")
    except Invalid as error:
        fail(f"--{str(error.key[-1]).replace('_', '-')} {error}")
    return mqtt


def _password() -> SecretStr | None:
    password = os.environ.get(PASSWORD_VARIABLE)
    if password is None and sys.stdin.isatty():
        password = typer.prompt("Password", default="", show_default=False, hide_input=True, err=True)
    return SecretStr(password) if password else None
