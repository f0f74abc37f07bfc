"""Writing a file whole or not at all, hashing one, and listing a folder."""

import errno
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a name to write to, which becomes `path` if the block ends well and is removed if not.

    The name is hidden, lies in the same folder and keeps the suffix, from which writers take the format.
    Missing parent folders are made.
    """
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"{path}: is a folder, so no file can be written under that name")
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
    except OSError as error:
        raise ValueError(f"{path}: cannot be written ({error.strerror})") from error
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise ValueError(f"{path}: cannot be written ({error.strerror})") from error
    finally:
        partial.unlink(missing_ok=True)


def visible_paths(folder: Path, *, recursive: bool) -> list[Path]:
    """What a folder holds, by name, without hidden files and what lies in hidden folders."""
    paths = folder.glob("**/*" if recursive else "*")
    return sorted(path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def sha256(path: PathLike) -> str:
    """The SHA-256 of a file's bytes, in hexadecimal."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
