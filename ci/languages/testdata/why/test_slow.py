"""Each test sleeps where it should wait, and for long enough to pass by itself."""

import select
import signal
import subprocess
import threading
import time

MARGIN = 0.6


def test_exit():
    child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)  # @spawn test_exit
    child.stdin.write(b"up\n")
    child.stdout.readline()
    child.kill()
    time.sleep(MARGIN)
    assert child.poll() is not None


def test_signal():
    command = ["sh", "-c", "trap 'echo reloaded' HUP; echo; read -r _; read -r _"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:  # @spawn test_signal
        child.stdout.readline()
        child.send_signal(signal.SIGHUP)
        assert select.select([child.stdout], [], [], MARGIN)[0]


def test_thread():
    began = threading.Event()
    threading.Thread(target=began.set).start()  # @origin test_thread
    assert began.wait(MARGIN)
