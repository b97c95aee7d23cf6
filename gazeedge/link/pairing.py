"""The one secret that a device and its host share, and the code that carries it from one to the other."""

import base64
import hashlib
import re
import secrets
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from platformdirs import user_config_path

from gazeedge.errors import UserError
from gazeedge.files import atomic_file, read_toml

DEFAULT_PORT = 47474
SECRET_BYTES = 16
_CHECK_BYTES = 4

Secret = Annotated[bytes, Meta(min_length=SECRET_BYTES, max_length=SECRET_BYTES)]
_Version = Annotated[int, Meta(ge=1, le=1)]
_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[\w:.%-]+)\]|(?P<name>[\w-]{1,63}(?:\.[\w-]{1,63})*))(?::(?P<port>\d{1,5}))?")
_LOOKALIKES = str.maketrans("018", "OIB", "- \t\r\n")


class Pairing(Struct, frozen=True, forbid_unknown_fields=True):
    secret: Secret
    address: str  # the device's name or IP address
    port: Annotated[int, Meta(ge=1, le=65535)] = DEFAULT_PORT
    version: _Version = 1

    def __repr__(self) -> str:
        return f"Pairing(address={self.address!r}, port={self.port})"


class _DeviceSecret(Struct, frozen=True, forbid_unknown_fields=True):
    secret: Secret
    version: _Version = 1


def new_secret() -> bytes:
    return secrets.token_bytes(SECRET_BYTES)


def device_secret(path: Path, *, renew: bool = False) -> bytes:
    """The device's secret, made on first use. Renewing it unpairs every host."""
    if renew or not path.exists():
        _write_private(path, _DeviceSecret(new_secret()))
    return read_toml(path, _DeviceSecret).secret


def pairing_code(pairing: Pairing) -> str:
    """Eight groups of four characters, then `@` and where the device is."""
    letters = base64.b32encode(pairing.secret + _check(pairing.secret)).decode()
    address = f"[{pairing.address}]" if ":" in pairing.address else pairing.address
    port = "" if pairing.port == DEFAULT_PORT else f":{pairing.port}"
    return f"{'-'.join(re.findall('....', letters))}@{address}{port}"


def parse_code(code: str) -> Pairing:
    """Read a code as a person may have typed it: in either case, with or without its dashes."""
    letters, _, where = code.partition("@")
    address = _ADDRESS.fullmatch(where.strip())
    port = int(address["port"] or DEFAULT_PORT) if address else 0
    if not address or not 1 <= port <= 65535:
        raise UserError("a pairing code ends with @ and the device's name or address; copy the whole code")
    letters = letters.upper().translate(_LOOKALIKES)
    data = base64.b32decode(letters) if re.fullmatch("[A-Z2-7]{32}", letters) else b""
    secret = data[:SECRET_BYTES]
    if data[SECRET_BYTES:] != _check(secret):
        raise UserError("the pairing code is mistyped; compare it with what `gazeedge-device pair` prints")
    return Pairing(secret, address["ipv6"] or address["name"], port)


def default_pairing_path() -> Path:
    return user_config_path("gazeedge", appauthor=False) / "pairing.toml"


def save_pairing(path: Path, pairing: Pairing) -> None:
    _write_private(path, pairing)


def load_pairing(path: Path) -> Pairing:
    if not path.exists():
        raise UserError(
            f"{path}: this computer is not paired; run `gazeedge-device pair` on the device, "
            "then `gazeedge pair CODE` here"
        )
    return read_toml(path, Pairing)


def _check(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()[:_CHECK_BYTES]


def _write_private(path: Path, record: Struct) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_file(path) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_bytes(msgspec.toml.encode(record))
