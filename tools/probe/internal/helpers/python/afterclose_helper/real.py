"""The functions that the helper calls and that tests replace, as they were at the start.

They are in a class because freezegun and pyfakefs go through the globals of each module.
"""

from __future__ import annotations

import os
import time


class Real:
    close = staticmethod(os.close)
    fsdecode = staticmethod(os.fsdecode)
    getcwd = staticmethod(os.getcwd)
    getpid = staticmethod(os.getpid)
    getppid = staticmethod(os.getppid)
    isabs = staticmethod(os.path.isabs)
    listdir = staticmethod(os.listdir)
    lstat = staticmethod(os.lstat)
    monotonic = staticmethod(time.monotonic)
    normpath: staticmethod[[str], str] = staticmethod(os.path.normpath)
    open = staticmethod(os.open)
    read = staticmethod(os.read)
    readlink = staticmethod(os.readlink)
    sep = os.sep
    time_ns = staticmethod(time.time_ns)
    write = staticmethod(os.write)


def absolute(path: str) -> str:
    return Real.normpath(path if Real.isabs(path) else Real.getcwd() + Real.sep + path)


def exists(path: str) -> bool:
    try:
        Real.lstat(path)
    except (OSError, ValueError):
        return False
    return True


def resolved(path: str) -> str:
    """Returns the name that Linux has for a file. Elsewhere, or if there is none, it returns path."""
    try:
        fd = Real.open(path, os.O_PATH)
    except (OSError, AttributeError):
        return path
    try:
        return Real.readlink(f"/proc/self/fd/{fd}")
    finally:
        Real.close(fd)
