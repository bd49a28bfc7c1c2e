"""The defaults and limits of the options of `fetch`. It has no imports, so `--help` is fast."""

DEFAULT_CONNECTION_COUNT = 4
MAX_CONNECTION_COUNT = 32
DEFAULT_TIMEOUT_SECONDS = 120
MAX_TIMEOUT_SECONDS = 86_400
