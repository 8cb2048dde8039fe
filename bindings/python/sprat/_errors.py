class Error(Exception):
    """The base of every error that Sprat raises."""


class ModelError(Error):
    """The model is unreadable, invalid or unsupported."""


class InputError(Error, ValueError):
    """An input does not fit the model."""


class DeviceError(Error):
    """A device cannot be used."""


class LimitError(Error):
    """The job needs more memory than allowed, or passes a stated limit."""


class Cancelled(Error):
    """The run passed its timeout, or was stopped."""


class UsageError(Error, ValueError):
    """An option is out of range, or the model is closed."""
