"""This sort of case has a tearDown of its own."""

import asyncio
import os
import shutil
import tempfile
import unittest


async def save(folder, gone):
    await gone.wait()
    os.makedirs(f"{folder}/late")  # @write test_isolated


class Isolated(unittest.IsolatedAsyncioTestCase):
    async def test_isolated(self):
        self.folder = tempfile.mkdtemp()
        self.gone = asyncio.Event()
        self.task = asyncio.create_task(save(self.folder, self.gone))  # @origin test_isolated

    async def asyncTearDown(self):
        shutil.rmtree(self.folder)
        self.gone.set()
        await self.task
        shutil.rmtree(self.folder)
