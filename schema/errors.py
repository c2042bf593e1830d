"""The errors that users are meant to read."""


class PlantroomError(Exception):
    """A problem that the user can mend. Its message gives the place, the cause and the remedy."""


class UsageError(PlantroomError):
    """The request itself is wrong, whatever the data holds."""


class RefusedFile(PlantroomError):
    """One file cannot be loaded. Nothing of it is kept, and other files are unaffected."""


class MissingRows(PlantroomError):
    """Rows that should be stored are not."""
