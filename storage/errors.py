"""What goes wrong with a store, told without its credentials."""

import re

# A password may hold slashes, but host:8080/a@2x.png has none.
_USERINFO = re.compile(r"""(?<=://)(?:[^\s/:@"]*:(?!\d+/|/)[^\s"@]*@)?(?:[^\s/?"]*@)?""")
# A query of ~ and eight hex digits is the digest that stands for one, and tells pictures apart.
_QUERY = re.compile(r"""(://[^\s?"]*)\?(?!~[0-9a-f]{8}[.,:;)]*(?![^\s"'\\]))[^\s"'\\]+""")
# Only on the web is # not part of a file's name.
_FRAGMENT = re.compile(r"""(?i)(https?://[^\s#"]*)#[^\s"'\\]*""")


def redact(text: str) -> str:
    """The text without the user, password, query and fragment of any URL in it."""
    if "://" not in text:
        return text
    return _QUERY.sub(r"\1?...", _FRAGMENT.sub(r"\1", _USERINFO.sub("", text)))


class StoreError(Exception):
    """The store cannot be opened, read or written, or a query is wrong."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class StoreMissing(StoreError):
    """Nothing has been stored at this URL yet."""


class Damaged(StoreError):
    """One file of the store is not what was written. The rest of the store may be whole."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{path} in the store is damaged: {cause}. Restore it, or run `ql verify --repair`.")
        self.path, self.cause = path, cause

    def __reduce__(self) -> tuple[type["Damaged"], tuple[str, str]]:
        return Damaged, (self.path, self.cause)
