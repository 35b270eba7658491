"""The package's one exception."""


class NvlError(Exception):
    """The link cannot be added. The message says why."""
