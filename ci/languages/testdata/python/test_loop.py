"""The tests share an event loop, so what one leaves there runs during the next."""

import asyncio
import contextlib
import os

loop = asyncio.new_event_loop()
tasks = []


async def save(folder):
    await asyncio.sleep(0.05)
    with contextlib.suppress(OSError):
        os.mkdir(folder / "late")  # @write test_task


def test_task(tmp_path):
    tasks.append(loop.create_task(save(tmp_path)))  # @origin test_task


def test_next():
    loop.run_until_complete(asyncio.wait(tasks))
