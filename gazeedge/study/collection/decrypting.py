"""The lab's side of encrypted collection: making its key, and turning a collected folder into a plain one."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.host.recording.collected import ENCRYPTED, MANIFEST, Copy, find_boxes, read_box, write_box
from gazeedge.study.collection.copying import age, sha256

MAX_KEY_FILE_BYTES = 64 * 1024


@dataclass
class Decrypted:
    written: int = 0
    unchanged: int = 0
    failures: list[str] = field(default_factory=list)
    gone: list[Path] = field(default_factory=list)  # plain boxes that the collected folder no longer has


def write_key(path: Path) -> str:
    """A new private key, in the file format of `age-keygen`. Returns its public key."""
    if path.exists():
        raise UserError(f"{path}: already exists, and a key is never replaced; give another name")
    identity = age().x25519.Identity.generate()
    with atomic_file(path) as scratch:
        scratch.write_text(f"# public key: {identity.to_public()}\n{identity}\n", encoding="ascii")
    return str(identity.to_public())


def decrypt_folder(folder: Path, key_path: Path, output: Path) -> Decrypted:
    """Bring `output` up to date with `folder`, in the same layout. Each copy is checked against its box's manifest."""
    if folder.resolve() in (output.resolve(), *output.resolve().parents):
        raise UserError(f"{output}: is in the collected folder, from which it might be synced; choose another place")
    identities, result = _read_keys(key_path), Decrypted()
    if not (boxes := find_boxes(folder)):
        raise UserError(f"{folder}: was not filled by `gazeedge collect`: it holds no {MANIFEST}")
    for own in boxes:
        try:
            _decrypt_box(own, output / own.resolve().name, identities, result)
        except (UserError, OSError) as error:
            result.failures.append(str(error))
    names = {own.resolve().name for own in boxes}
    result.gone = [plain for plain in find_boxes(output) if plain.name not in names and boxes != [folder]]
    return result


def _decrypt_box(own: Path, plain: Path, identities: list[Any], result: Decrypted) -> None:
    box = read_box(own)
    plain.mkdir(mode=0o700, parents=True, exist_ok=True)
    copies = dict(read_box(plain).copies) if (plain / MANIFEST).exists() else {}
    for name, copy in box.copies.items():
        target = plain / name.removesuffix(ENCRYPTED)
        if target.exists() and target.name in copies and copies[target.name].source_state == copy.sha256:
            result.unchanged += 1
            continue
        try:
            copies[target.name] = _decrypt_copy(own / name, copy, target, identities)
            result.written += 1
        except (UserError, OSError) as error:
            result.failures.append(str(error))
    write_box(plain, replace(box, public_keys=(), copies=copies))


def _decrypt_copy(source: Path, copy: Copy, target: Path, identities: list[Any]) -> Copy:
    if not source.is_file() or sha256(source) != copy.sha256:
        raise UserError(f"{source}: is not what its box wrote; the sync may be unfinished, so try again later")
    with atomic_file(target) as scratch, source.open("rb") as reader:
        with scratch.open("wb") as writer:
            if source.suffix != ENCRYPTED:
                shutil.copyfileobj(reader, writer)
            else:
                try:
                    age().decrypt_io(reader, writer, identities)
                except age().DecryptError as error:
                    raise UserError(f"{source}: cannot be decrypted with that key ({error})") from error
        return replace(copy, size_bytes=scratch.stat().st_size, sha256=sha256(scratch), source_state=copy.sha256)


def _read_keys(path: Path) -> list[Any]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.strip() for line in file.read(MAX_KEY_FILE_BYTES).splitlines()]
    try:
        identities = [age().x25519.Identity.from_str(line) for line in lines if line.startswith("AGE-SECRET-KEY-")]
    except age().IdentityError as error:
        raise UserError(f"{path}: its private key is damaged") from error
    if not identities:
        raise UserError(f"{path}: holds no private key; give the file that `gazeedge study keygen` wrote")
    return identities
