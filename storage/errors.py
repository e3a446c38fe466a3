"""What goes wrong with a store, told without its credentials."""

import re

# A password may hold slashes, but host:8080/a@2x.png has none.
_USERINFO = re.compile(r"""(?<=://)(?:[^\s/:@"]*:(?!\d+/|/)[^\s"@]*@)?(?:[^\s/?"]*@)?""")
_QUERY = re.compile(r"""(://[^\s?"]*)\?[^\s"'\\]+""")


def redact(text: str) -> str:
    """The text without the user, password and query of any URL in it."""
    return _QUERY.sub(r"\1?...", _USERINFO.sub("", text)) if "://" in text else text


class StoreError(Exception):
    """The store cannot be opened, read or written, or a query is wrong."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class StoreMissing(StoreError):
    """Nothing has been stored at this URL yet."""
