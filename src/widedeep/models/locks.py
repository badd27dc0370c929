"""Locks between threads and processes, which the system releases when their holder dies.

Windows has no `fcntl`. There, processes that share a cache stay safe but may both pay for a call.
"""

import errno
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import ClassVar
from weakref import WeakValueDictionary, finalize

if _HAS_LOCKS := sys.platform != "win32":
    import fcntl


def hold_file(descriptor: int) -> None:
    if _HAS_LOCKS:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)


def is_held(descriptor: int) -> bool:
    """True also where that cannot be known."""
    if _HAS_LOCKS:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            return False
    return True


class ByteLocks:
    """A lock for each byte of a file.

    The system's own belong to a whole process, which loses them all when it closes the file
    anywhere. So its threads share one of these, which keeps them apart too.
    """

    _open: ClassVar[WeakValueDictionary[tuple[int, ...], "ByteLocks"]] = WeakValueDictionary()
    _guard = threading.Lock()

    def __init__(self, file: Path) -> None:
        self.descriptor = os.open(file, os.O_WRONLY | os.O_APPEND)
        self._taken: set[int] = set()
        finalize(self, os.close, self.descriptor)

    @classmethod
    def of(cls, file: Path) -> "ByteLocks":
        with cls._guard:
            if not file.exists():
                file.touch()
            identity = os.getpid(), file.stat().st_dev, file.stat().st_ino
            return cls._open.get(identity) or cls._open.setdefault(identity, cls(file))

    def take(self, position: int) -> bool:
        """Take the lock unless somebody else has it. A disk without locks always grants it."""
        with self._guard:
            if position in self._taken:
                return False
            try:
                if _HAS_LOCKS:
                    fcntl.lockf(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, position)
            except OSError as error:
                if error.errno in (errno.EACCES, errno.EAGAIN):
                    return False
            self._taken.add(position)
            return True

    def release(self, position: int) -> None:
        if _HAS_LOCKS:
            with suppress(OSError):
                fcntl.lockf(self.descriptor, fcntl.LOCK_UN, 1, position)
        self._taken.remove(position)


@contextmanager
def holding_folder(folder: Path) -> Iterator[None]:
    """Wait for a turn at a folder, and add no file to it. One that can't be opened has no lock."""
    with ExitStack() as stack:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
            stack.callback(os.close, descriptor)
            hold_file(descriptor)
        yield
