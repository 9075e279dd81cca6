"""The errors that memory raises. Each message is fit to show to a person, and says what to do."""


class RemembotError(Exception):
    """The base of every expected failure."""


class Refused(RemembotError, ValueError):
    """The request cannot be carried out as it stands. Nothing was changed."""


class Outdated(Refused):
    """It would no longer do what its preview showed. Nothing was changed."""


class NotFound(RemembotError, LookupError):
    """No such record is visible from here, whether or not someone else has one."""


class StorageError(RemembotError):
    """The database cannot be opened or used."""


class EmbedderUnavailable(RemembotError):
    """No vector can be had just now. Search goes on by keywords."""


class ModelUnavailable(RemembotError):
    """No language model can answer just now."""


class BadModelOutput(RemembotError):
    """The model answered, but with something cut off or malformed."""
