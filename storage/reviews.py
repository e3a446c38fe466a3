"""What people have approved and rejected. Each decision is a commit of its own, and can be taken back."""

import uuid
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal

from storage.errors import StoreError
from storage.schemas import REVIEWS
from storage.store import Store

Review = Literal["approved", "rejected"]


def record(store: Store, edit_keys: Collection[str], review: Review | None) -> str:
    """Give some edits one review, or with None clear theirs. Returns the id by which `undo` takes it back."""
    if review not in ("approved", "rejected", None):
        raise StoreError(f"{review!r} is not a review. Give 'approved' or 'rejected'.")
    decision = {"review_id": uuid.uuid4().hex, "review": review, "reviewed_at": datetime.now(UTC), "undone": False}
    store.commit(REVIEWS, [decision | {"edit_key": key} for key in set(edit_keys)])
    return str(decision["review_id"])


def undo(store: Store, review_id: str | None = None) -> list[str]:
    """Take a decision back, by default the newest that stands. Returns the edits, which have their earlier reviews."""
    standing = [row for row in store.rows(REVIEWS, whole=True) if not row["undone"]]
    if review_id is None and standing:
        review_id = max(standing, key=lambda row: row["reviewed_at"])["review_id"]
    rows = [row for row in standing if row["review_id"] == review_id]
    store.commit(REVIEWS, [row | {"undone": True} for row in rows])
    return [row["edit_key"] for row in rows]


def stored(store: Store, edit_keys: Collection[str] | None = None) -> dict[str, Review]:
    """The review of each of these edits that has one, or of all."""
    rows = store.rows(REVIEWS, where=None if edit_keys is None else ("edit_key", edit_keys), whole=True)
    rows.sort(key=lambda row: (row["reviewed_at"], row["review_id"]))
    newest = {row["edit_key"]: row["review"] for row in rows if not row["undone"]}
    return {key: review for key, review in newest.items() if review}
