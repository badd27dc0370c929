"""Locks between processes that the system releases when their holder dies.

Windows has no `fcntl`. There, runs that share a cache stay safe but may both pay for a call.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":

    def lock_byte(descriptor: int, position: int) -> bool:
        return True

    def unlock_byte(descriptor: int, position: int) -> None:
        pass

    def hold_file(descriptor: int) -> None:
        pass

    def is_held(descriptor: int) -> bool:
        return True

else:
    import fcntl

    def lock_byte(descriptor: int, position: int) -> bool:
        """Take the lock unless another process has it. A disk without locks always grants it."""
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, position)
        except OSError as error:
            return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True

    def unlock_byte(descriptor: int, position: int) -> None:
        with suppress(OSError):
            fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, position)

    def hold_file(descriptor: int) -> None:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)

    def is_held(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return True
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        return False


@contextmanager
def holding_folder(folder: Path) -> Iterator[None]:
    """Wait for a turn at a folder, and add no file to it. One that can't be opened has no lock."""
    with ExitStack() as stack:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
            stack.callback(os.close, descriptor)
            hold_file(descriptor)
        yield
