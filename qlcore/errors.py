"""The two ways in which work is turned down."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """What was asked cannot be done. The message names the cause and the remedy."""


class Refused(InputError):
    """The request as a whole cannot be met. Raised before any work; `ql` exits with 2."""


class ItemError(InputError):
    """One image or one edit cannot be done. Its rows fail with this message and the rest go on.

    Functions over a batch return it in that item's place; functions over one item raise it.
    """


def explain(error: Exception) -> str:
    """Our own messages are whole sentences. Another's may be a bare key or number."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def unknown(what: str, name: str, valid: Iterable[str]) -> str:
    """The message for a name that does not exist, with the nearest one that does."""
    names = sorted(valid)
    folded = {valid_name.casefold(): valid_name for valid_name in names}
    nearest = get_close_matches(name.casefold(), folded, n=1, cutoff=0)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listing = f" Valid: {', '.join(names)}." if 1 < len(names) <= 16 else ""
    return f"Unknown {what} {name!r}.{hint}{listing}"
