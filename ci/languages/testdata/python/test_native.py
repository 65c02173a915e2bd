"""The helper hears nothing of a call that C makes."""

import ctypes
import shutil
import tempfile
import threading

import pytest


@pytest.fixture
def folder():
    made = tempfile.mkdtemp()
    open(f"{made}/fixture", "w").close()
    yield made
    shutil.rmtree(made)


def test_native(folder):
    threading.Timer(0.3, ctypes.CDLL(None).mkdir, [f"{folder}/late".encode(), 0o700]).start()
