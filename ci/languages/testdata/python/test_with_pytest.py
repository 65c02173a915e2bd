import os
import tempfile

import pytest
import shapes


@pytest.fixture
def folder(request):
    if os.environ["SHAPES"] == "kept":
        below = request.getfixturevalue("tmp_path") / "below"
        below.mkdir()
        yield str(below)
        return
    with tempfile.TemporaryDirectory() as made:
        yield made


def declare(shape):
    return lambda folder: shape(folder)


globals().update({name: declare(shape) for name, shape in shapes.chosen().items()})
