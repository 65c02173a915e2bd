"""The helper for Python. It only writes a log, which package helpers reads.

It imports as little as it can, since each Python process of a run loads it, and
since a library such as gevent must be the first to import some modules.
"""

from . import children, files, imports, log, origins, runners


def install() -> None:
    try:
        files.install()
        origins.install()
        children.install()
        runners.install()
        imports.install()
    except Exception as error:
        log.fault(error)
