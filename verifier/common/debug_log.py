"""Debug messages for the `verifier` logger, which is silent unless the application enables it."""

import sys

from verifier.common.text import escape_control_characters, truncate_text

_LOGGER_NAME = "verifier"
_MAX_ARGUMENT_LENGTH = 1000


def is_debug_enabled() -> bool:
    """Return True if the application has enabled the logger's level DEBUG."""
    # Importing `logging` would slow the start, and without it no level can have been set.
    if "logging" not in sys.modules:
        return False
    import logging

    return logging.getLogger(_LOGGER_NAME).isEnabledFor(logging.DEBUG)


def log_debug(message: str, *arguments: object) -> None:
    """Log `message` at level DEBUG, with each `%s` replaced by one of `arguments`.

    The arguments are truncated and escaped, so they may quote a document. They must contain no
    secret, such as a URL's credentials.
    """
    if is_debug_enabled():
        import logging

        texts = (truncate_text(str(argument), _MAX_ARGUMENT_LENGTH) for argument in arguments)
        escaped_texts = map(escape_control_characters, texts)
        logging.getLogger(_LOGGER_NAME).debug(message, *escaped_texts, stacklevel=2)
