"""The two ways to fail: the input makes no sense, or a certificate does not prove its statement."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause."""


class LimitExceeded(InputError):
    """Input past a stated limit of size, degree or nesting."""


class InvalidCertificate(Exception):
    """A certificate, or one step of a proof, that the kernel does not accept."""


class UnreadableCertificate(InvalidCertificate, InputError):
    """No verdict is possible: the file is malformed or past a limit, or its data are not given."""


def require(condition: object, reason: str) -> None:
    """Reject unless `condition` holds. Unlike `assert`, this survives `python -O`."""
    if not condition:
        raise InvalidCertificate(reason)
