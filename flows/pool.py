"""Sending shards to the GPU pool, and seeing each of them through."""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import cast
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.schemas import FlowRun, State
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled

from flows.shards import give_up
from qlcore.errors import Refused
from storage.store import Store
from tasks.common.shard import Shard
from tasks.plan import Plan

DEPLOYMENT = "ql-edit-shards/gpu"
SHARDS_A_RUN = 4
"""Each run on the pool is a new process that loads the models, so it takes several shards in turn."""
ATTEMPTS = 3
POLL_SECONDS = 2
NOTICE_SECONDS = 300
"""How often it is logged that no worker has taken a run."""

log = logging.getLogger(__name__)


@dataclass
class _Child:
    id: UUID
    shards: list[Shard]
    """Those still unsettled."""
    attempt: int
    noticed_at: float


def is_deployed(name: str) -> bool:
    try:
        with get_client(sync_client=True) as client:
            client.read_deployment_by_name(name)
    except ObjectNotFound:
        return False
    return True


def check_pool() -> None:
    if not is_deployed(DEPLOYMENT):
        raise Refused(
            f"The Prefect server has no deployment {DEPLOYMENT}. Run `ql up` and set PREFECT_API_URL as it says, "
            "or ask for 0 workers."
        )


def work_on_pool(store: Store, plan: Plan, shards: Iterator[Shard], workers: int) -> Iterator[Shard]:
    """Yields each shard once its rows have their outcomes. At most `workers` runs are out at a time."""
    # As few rounds as SHARDS_A_RUN allows, with the shards spread evenly over them.
    rounds = math.ceil(len(plan.shards) / (workers * SHARDS_A_RUN))
    each = math.ceil(len(plan.shards) / (workers * rounds))
    children: list[_Child] = []
    while True:
        while len(children) < workers and (group := list(islice(shards, each))):
            children.append(_start(store, plan, group, 1))
        if not children:
            return
        time.sleep(POLL_SECONDS)
        for child in list(children):
            # The state is read first: whatever a finished child has not settled, it never will.
            state = _state(child)
            while child.shards and not store.exists(child.shards[0].path):
                yield child.shards.pop(0)
            if state is None or not state.is_final():
                continue
            children.remove(child)
            if not child.shards:
                continue
            ending = f"{state.name}: {state.message or 'no reason given'}"
            if child.attempt < ATTEMPTS and not state.is_cancelled():
                log.warning("A run on the GPU pool ended as %s. Sending its unfinished shards again.", ending)
                children.append(_start(store, plan, child.shards, child.attempt + 1))
            else:
                # Only the first can be to blame. A cancellation is meant for them all.
                for shard in child.shards if state.is_cancelled() else child.shards[:1]:
                    give_up(store, shard, f"The run on the GPU pool ended as {ending}. See its log, and run again.")
                    yield shard
                if child.shards[1:] and not state.is_cancelled():
                    children.append(_start(store, plan, child.shards[1:], 1))


def _start(store: Store, plan: Plan, shards: list[Shard], attempt: int) -> _Child:
    share = sum(len(shard.pictures) for shard in shards) / sum(len(shard.pictures) for shard in plan.shards)
    parameters = {
        "store": store.url,
        "shards": [shard.path for shard in shards],
        "image_steps": round(share * plan.work.image_steps),
        "edits": round(share * plan.work.edit.total()),
    }
    name = f"{plan.run_id}-{shards[0].number}-{attempt}"
    run = cast(
        FlowRun, run_deployment(DEPLOYMENT, parameters=parameters, flow_run_name=name, idempotency_key=name, timeout=0)
    )
    return _Child(run.id, shards, attempt, time.monotonic())


def _state(child: _Child) -> State | None:
    """None while the server is away: the workers carry on without it."""
    try:
        with get_client(sync_client=True) as client:
            state = client.read_flow_run(child.id).state
    except ObjectNotFound:
        return Cancelled(message="it was deleted")
    except httpx.HTTPError as error:
        log.warning("Cannot reach the Prefect server (%s). Trying again.", type(error).__name__)
        return None
    if state and state.is_scheduled() and time.monotonic() - child.noticed_at > NOTICE_SECONDS:
        child.noticed_at = time.monotonic()
        log.info("Waiting for a free worker in the GPU pool.")
    return state
