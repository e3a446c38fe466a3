"""The flows as a worker loads them, from a folder that may hold a user's `tasks.py` or `flows/`."""

from ql_edit.packages import claim_packages
from qlcore.threads import share_cores

claim_packages()
share_cores()

from flows.batch import edit_batch  # noqa: E402
from flows.shards import work_shards  # noqa: E402

__all__ = ["edit_batch", "work_shards"]
