"""Loads the helper for Python, and then the sitecustomize that this one hides.

The probe puts this folder first in PYTHONPATH. Any release of Python may read
this file, so it uses no new syntax.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))

if sys.version_info >= (3, 9) and os.environ.get("AFTERCLOSE_HELPERS"):  # noqa: UP036
    import afterclose_helper

    afterclose_helper.install()

sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]

_this = sys.modules.pop(__name__)
try:
    import sitecustomize  # noqa: F401
except ImportError as error:
    # The import system expects to find this name when it has run the file.
    sys.modules["sitecustomize"] = _this
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
