import shutil
import tempfile
import unittest

import shapes


class Shapes(unittest.TestCase):
    def setUp(self):
        self.folder = tempfile.mkdtemp()

    def tearDown(self):
        shutil.rmtree(self.folder)


for name, shape in shapes.chosen().items():
    setattr(Shapes, name, lambda self, shape=shape: shape(self.folder))
