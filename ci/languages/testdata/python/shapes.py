"""What the tests do with a directory.

A comment of the form "@WORD TEST" marks a line that the finding of that test must name.
"""

import asyncio
import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

kept = []  # what the collector must not close
pool = ThreadPoolExecutor(1)
DAEMON = """
import os, signal, sys, time
def stop(*_):
    os.write(1, b"stopped\\n")
    while os.path.exists(sys.argv[1]):
        time.sleep(0.01)
    sys.exit()
signal.signal(signal.SIGTERM, stop)
for name in "ab":
    open(sys.argv[1] + "/" + name, "w").close()
print(flush=True)
time.sleep(600)
"""


def quietly(write):
    with contextlib.suppress(OSError):
        write()


def start_daemon(folder):
    child = subprocess.Popen([sys.executable, "-c", DAEMON, folder], stdout=subprocess.PIPE)  # @spawn test_kills
    child.stdout.readline()
    return child


class Racy:
    def test_thread(self, folder):
        def work():
            quietly(lambda: os.mkdir(f"{folder}/late"))  # @write test_thread

        threading.Thread(target=work, daemon=True).start()  # @origin test_thread

    def test_timer(self, folder):
        def save():
            quietly(lambda: open(f"{folder}/late", "w").close())  # @write test_timer

        timer = threading.Timer(0.3, save)
        timer.daemon = True
        timer.start()  # @origin test_timer

    def test_pool(self, folder):
        def job():
            quietly(lambda: os.symlink("x", f"{folder}/late"))  # @write test_pool

        pool.submit(time.sleep, 0).result()
        pool.submit(job)  # @origin test_pool

    def test_asyncio(self, folder):
        def save():
            quietly(lambda: os.mkdir(f"{folder}/late"))  # @write test_asyncio

        async def main():
            asyncio.get_running_loop().run_in_executor(pool, save)  # @origin test_asyncio

        asyncio.run(main())

    def test_writer(self, folder):
        kept.append(subprocess.Popen(["sh", "-c", 'sleep 0.3; touch "$0/late" 2>&-', folder]))  # @spawn test_writer

    def test_survivor(self, _):
        quiet = subprocess.DEVNULL
        kept.append(subprocess.Popen(["sleep", "600"], stdout=quiet, stderr=quiet))  # @spawn test_survivor


class RacyAtRemoval:
    def test_kills(self, folder):
        kept.append(start_daemon(folder))
        kept[-1].kill()  # @kill test_kills

    def test_file(self, folder):
        kept.append(open(f"{folder}/log", "w"))  # @open test_file
        open(f"{folder}/log").close()

    def test_fifo(self, folder):
        os.mkfifo(f"{folder}/fifo")
        os.open(f"{folder}/fifo", os.O_RDWR)  # @open test_fifo

    def test_socket(self, folder):
        kept.append(socket.socket(socket.AF_UNIX))
        kept[-1].bind(f"{folder}/socket")  # @open test_socket


class Sound:
    def test_joins(self, folder):
        thread = threading.Thread(target=os.mkdir, args=[f"{folder}/made"])
        thread.start()
        thread.join()

    def test_cancels(self, folder):
        timer = threading.Timer(0.3, os.mkdir, [f"{folder}/never"])
        timer.start()
        timer.cancel()

    def test_awaits(self, folder):
        asyncio.run(asyncio.to_thread(os.mkdir, f"{folder}/made"))
        pool.submit(os.mkdir, f"{folder}/too").result()

    def test_kills_and_waits(self, folder):
        with start_daemon(folder) as child:
            child.kill()

    def test_kills_and_reads_to_the_end(self, folder):
        kept.append(start_daemon(folder))
        kept[-1].kill()
        kept[-1].stdout.read()

    def test_kills_and_awaits_an_answer(self, folder):
        kept.append(start_daemon(folder))
        kept[-1].terminate()
        kept[-1].stdout.readline()

    def test_mocks_hear_nothing(self, folder):
        with mock.patch("os.stat") as stat, mock.patch("os.path.abspath") as abspath:
            open(f"{folder}/file", "w").close()
            open(f"{folder}/file").close()
        assert not stat.called and not abspath.called

    def test_removes_it_under_a_thread(self, folder):
        own = tempfile.mkdtemp(dir=folder)
        gone = threading.Event()
        thread = threading.Thread(target=lambda: gone.wait() and quietly(lambda: os.mkdir(f"{own}/x")))
        thread.start()
        shutil.rmtree(own)
        gone.set()
        thread.join()

    def test_has_its_own_sitecustomize(self, _):
        assert sys.modules["sitecustomize"].OWN
        assert not any("afterclose" in entry for entry in sys.path)


def chosen():
    """Returns the shapes by name."""
    classes = {"sound": [Sound], "racy": [Racy, RacyAtRemoval], "kept": [Racy]}[os.environ["SHAPES"]]
    return {name: getattr(each(), name) for each in classes for name in vars(each) if name.startswith("test_")}
