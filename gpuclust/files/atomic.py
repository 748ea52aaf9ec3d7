"""Writing a file so that a failure at any moment leaves the old one whole."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpuclust.errors import InputError

_unfinished: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, whose content goes to `path` if the block succeeds.

    A file is replaced by renaming and keeps its permissions, and a symbolic link keeps pointing at it.
    A pipe or device, such as /dev/stdout, is sent the finished content.

    Raises
    ------
    InputError : `path` cannot be written to; see `check_writable`.
    OSError : writing failed, as on a full disk.
    """
    path = Path(path)
    check_writable(path)
    streaming = is_stream(path)
    target = Path(tempfile.gettempdir(), path.name) if streaming else path.resolve()
    temporary = target.with_name(f".gpuclust-{secrets.token_hex(6)}{path.suffix}")
    _unfinished.add(temporary)
    try:
        # Private from the start, unless it is a new file, which gets what the umask allows.
        temporary.touch(0o600 if path.exists() else 0o666, exist_ok=False)
        yield temporary
        (_send if streaming else _rename)(temporary, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)


@contextmanager
def scratch_folder() -> Iterator[str]:
    """A temporary folder that `discard_unfinished` knows of."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        _unfinished.add(Path(folder))
        try:
            yield folder
        finally:
            _unfinished.discard(Path(folder))


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the InputError that `replacing` would, so that callers can fail before their long work."""
    path = Path(path)
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder; give a file name.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: the file is read-only.")
    if is_stream(path):
        return
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: the folder {folder} does not exist.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: the folder {folder} is read-only.")


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, which cannot be replaced or read twice."""
    descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return descriptor or (path.exists() and not path.is_file() and not path.is_dir())


def discard_unfinished() -> None:
    """Delete every temporary file in use, for a process about to exit without unwinding."""
    for temporary in list(_unfinished):
        if temporary.is_dir():
            shutil.rmtree(temporary, ignore_errors=True)
        else:
            temporary.unlink(missing_ok=True)


def _send(temporary: Path, stream: Path) -> None:
    # Appending, because /dev/stdout may be a file that the shell opened with >>.
    with temporary.open("rb") as content, stream.open("ab") as sink:
        shutil.copyfileobj(content, sink)


def _rename(temporary: Path, path: Path) -> None:
    with temporary.open("rb+") as content:
        os.fsync(content.fileno())
    if path.exists():
        old = path.stat()
        with suppress(AttributeError, PermissionError):  # Windows has no owners; only root may give away
            os.chown(temporary, -1, old.st_gid)
            os.chown(temporary, old.st_uid, -1)
        shutil.copymode(path, temporary)
    temporary.replace(path.resolve())
