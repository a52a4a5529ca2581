"""A profile on disk: `profile.json`, and a folder of snapshots that only its owner may read."""

import contextlib
import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from launchcfg.model.errors import InputError
from launchcfg.profiling.digests import digest_of
from launchcfg.profiling.result import RESULT_MARK, RESULT_NAME
from launchcfg.profiling.rules import DIGEST
from launchcfg.profiling.snapshot import Recording, Snapshot
from launchcfg.store.atomic_write import write_atomically
from launchcfg.store.typed_json import TypedReader, load_document

_SNAPSHOTS_VERSION = 1
_PRIVATE, _PRIVATE_FILE = 0o700, 0o600
_LEAST_LIMIT_BYTES, _USUAL_LIMIT_BYTES = 1 << 30, 32 << 30


class ProfileFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.result_path = self.path / RESULT_NAME
        self.data = self.path / "snapshots"
        self.log_path = self.data / "second-run.log"
        self._index_path = self.data / "index.json"

    def write(self, path: Path, text: str) -> None:
        try:
            write_atomically(str(path), text.encode())
            path.chmod(_PRIVATE_FILE)
        except OSError as error:
            raise self.unwritable(error.strerror) from None

    def unwritable(self, cause: str | None) -> InputError:
        return InputError(
            f"cannot write the profile in {self.path}: {cause}. Make room, lower "
            "--snapshot-limit, or name a folder on another disk with -o"
        )

    def default_limit_bytes(self) -> int:
        """Half of the room is left for the replay's own files."""
        half_bytes = shutil.disk_usage(self.data).free // 2
        return max(_LEAST_LIMIT_BYTES, min(half_bytes, _USUAL_LIMIT_BYTES))

    def keep_only(self, recordings: Sequence[Recording]) -> None:
        """Store these, and remove all other contents."""
        self._remove_all_but({name for recording in recordings for name in recording.files()})
        self._write_index([dataclasses.asdict(recording) for recording in recordings])

    def forget_recordings(self, code_files: Container[str]) -> None:
        """An earlier profile's snapshots would count against the limit, and may be damaged."""
        self._write_index([])
        self._remove_all_but(code_files)

    def recordings(self, launch_count: int) -> tuple[Recording, ...]:
        """Raises `InputError` unless everything that they need is there."""
        remedy = "profile the program again"
        fields = load_document(
            self._index_path, "snapshots", _SNAPSHOTS_VERSION, "list of snapshots", remedy
        )
        try:
            found: tuple[Recording, ...] = TypedReader().read(
                fields.get("recordings"), tuple[Recording, ...], "recordings"
            )
            for recording in found:
                self._check(recording, launch_count)
        except InputError as error:
            raise InputError(f"the profile in {self.path} is damaged: {error}") from None
        return found

    def _remove_all_but(self, kept: Container[str]) -> None:
        for path in self.data.glob("*"):
            if DIGEST.match(path.name) and path.name not in kept:
                path.unlink()

    def _write_index(self, recordings: list[dict[str, object]]) -> None:
        fields = {"format": "launchcfg.snapshots", "version": _SNAPSHOTS_VERSION}
        self.write(self._index_path, json.dumps({**fields, "recordings": recordings}) + "\n")

    def _check(self, recording: Recording, launch_count: int) -> None:
        if recording.launch >= launch_count or not all(map(_is_whole, recording.snapshots)):
            raise InputError("a snapshot does not fit the launches")
        if not recording.snapshots:
            raise InputError("a launch is listed with no snapshot")
        for name, size_bytes in recording.files().items():
            path = self.data / name
            if not (DIGEST.fullmatch(name) and path.is_file()):
                raise InputError(f"{path} is missing")
            if size_bytes not in (None, found := path.stat().st_size):
                raise InputError(f"{path} has {found:,} bytes, not {size_bytes:,}")
            if digest_of(path) != name:
                raise InputError(f"{path} no longer holds what was saved")


def _is_whole(snapshot: Snapshot) -> bool:
    sizes = {0: 0} | {region.address: region.size_bytes for region in snapshot.regions}
    try:
        return all(
            bytes.fromhex(each.value)
            if each.value is not None
            else each.shared_bytes is not None or each.offset <= sizes[each.address or 0]
            for each in snapshot.arguments
        )
    except (ValueError, KeyError):
        return False


@contextlib.contextmanager
def opened_for_writing(path: str | os.PathLike[str] | None) -> Iterator[ProfileFolder]:
    """A new, empty or earlier profile's folder. With no path, one that is removed afterwards."""
    with contextlib.ExitStack() as cleanup:
        if path is None:
            path = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="launchcfg-profile-"))
        if not os.fspath(path):
            raise InputError("a profile's folder needs a name")
        folder = ProfileFolder(path)
        is_new = not os.path.lexists(path)
        try:
            folder.path.mkdir(_PRIVATE, parents=True, exist_ok=True)
            lock = os.open(folder.path, os.O_RDONLY)
            cleanup.callback(os.close, lock)
            _claim(folder, lock)
        except FileExistsError:
            raise InputError(f"{folder.path} is a file: a profile is saved in a folder") from None
        except OSError as error:
            raise InputError(f"cannot write {folder.path}: {error.strerror}") from None
        try:
            yield folder
        finally:
            # A command that could not be run leaves nothing behind.
            if not folder.result_path.exists():
                with contextlib.suppress(OSError):
                    folder.data.rmdir()
                    if is_new:
                        folder.path.rmdir()


def _claim(folder: ProfileFolder, lock: int) -> None:
    import fcntl  # Windows has none, and is refused before it gets here.

    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"another profile is being written in {folder.path}") from None
    except OSError:
        pass  # Some network file systems have no locks.
    if not _is_a_profile(folder):
        raise InputError(
            f"{folder.path} holds other files, and no profile: name a new or an empty folder"
        )
    folder.path.chmod(_PRIVATE)
    folder.data.mkdir(_PRIVATE, exist_ok=True)


def _is_a_profile(folder: ProfileFolder) -> bool:
    """Or is empty, or holds only what a first run had saved when it was killed."""
    if folder.result_path.is_file():
        with folder.result_path.open("rb") as file:
            return RESULT_MARK.encode() in file.read(256)
    return all(
        entry == folder.data and all(DIGEST.match(each.name) for each in entry.iterdir())
        for entry in folder.path.iterdir()
    )
