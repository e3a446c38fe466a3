"""Setting a Prefect server up: the pools, the deployments of prefect.yaml, and the automation for lost runs."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolCreate
from prefect.client.schemas.objects import StateType, WorkerStatus
from prefect.client.schemas.schedules import CronSchedule
from prefect.events import AutomationCore, EventTrigger, Posture, ResourceSpecification
from prefect.events.actions import ChangeFlowRunState
from prefect.exceptions import ObjectAlreadyExists, ParameterTypeError
from prefect.workers.process import ProcessWorker
from pydantic import ValidationError

from flows.batch import edit_batch
from flows.pool import DEPLOYMENT, is_deployed
from qlcore.errors import Refused, unknown
from storage.errors import redact
from tasks.common.request import RunRequest, check

CPU_POOL, GPU_POOL = "ql-cpu", "ql-gpu"
AUTOMATION = "ql-edit-lost-runs"
LOST_SECONDS = 90
"""Three of the heartbeats that prefect.yaml asks for."""


@dataclass(frozen=True)
class Nightly:
    parameters: dict[str, Any]
    schedule: dict[str, str]
    """Changes to the schedule in prefect.yaml."""


def check_nightly(nightly: Nightly) -> None:
    """Refuse now what would otherwise fail in the night."""
    valid = edit_batch.parameters.properties
    for name in nightly.parameters.keys() - valid.keys():
        raise Refused(unknown("parameter", name, valid))
    if "manifest" not in nightly.parameters:
        raise Refused("The nightly run needs a manifest. Add -p manifest=URL.")
    try:
        CronSchedule.model_validate({"cron": "0 0 * * *", **nightly.schedule})
        given = edit_batch.validate_parameters(nightly.parameters)
    except ValidationError as error:
        raise Refused(f"Bad schedule: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    except ParameterTypeError as error:
        raise Refused(redact(str(error))) from None
    values = {name: schema.get("default") for name, schema in valid.items()} | given
    check(RunRequest(**{field.name: values[field.name] for field in fields(RunRequest)}))


def deploy(nightly: Nightly | None) -> None:
    """Safe to repeat. Without `nightly`, that deployment keeps its parameters and schedule, or is made with none."""
    project = yaml.safe_load(Path(__file__).with_name("prefect.yaml").read_bytes())
    night = next(deployment for deployment in project["deployments"] if deployment["name"] == "nightly")
    with get_client(sync_client=True) as client:
        template = ProcessWorker.get_default_base_job_template()
        for pool in (CPU_POOL, GPU_POOL):
            with suppress(ObjectAlreadyExists):
                client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
        _watch_for_lost_runs(client)
        if nightly:
            night["parameters"] |= nightly.parameters
            night["schedules"][0] |= nightly.schedule
        elif is_deployed("ql-edit/nightly"):
            project["deployments"].remove(night)
        else:
            night["schedules"] = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "prefect.yaml").write_text(yaml.safe_dump(project))
        command = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all"]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise Refused(f"`prefect deploy` failed:\n{redact(done.stdout)}")
    # An earlier release may have made the nightly deployment, for the flow as it was then.
    with get_client(sync_client=True) as client:
        batch, kept = (client.read_deployment_by_name(f"ql-edit/{name}") for name in ("batch", "nightly"))
        flow = DeploymentUpdate(entrypoint=batch.entrypoint, parameter_openapi_schema=batch.parameter_openapi_schema)
        client.update_deployment(kept.id, flow)


def online_workers() -> dict[str, int] | None:
    """For each pool, or None if the server has not been set up."""
    if not is_deployed(DEPLOYMENT):
        return None
    with get_client(sync_client=True) as client:
        workers = {pool: client.read_workers_for_work_pool(pool) for pool in (CPU_POOL, GPU_POOL)}
    return {pool: sum(worker.status == WorkerStatus.ONLINE for worker in found) for pool, found in workers.items()}


def _watch_for_lost_runs(client: SyncPrefectClient) -> None:
    """When a machine goes down with its worker, nothing reports the run's end, and it would be waited for forever."""
    automation = AutomationCore(
        name=AUTOMATION,
        description="Marks a QL-Edit run as crashed when its heartbeats stop.",
        trigger=EventTrigger(
            match=ResourceSpecification({"prefect.resource.id": "prefect.flow-run.*"}),
            # Other flows on the server may beat more slowly.
            match_related=ResourceSpecification({"prefect.resource.id": "prefect.tag.ql-edit"}),
            after={f"prefect.flow-run.{event}" for event in ("Pending", "Submitting", "Running", "heartbeat")},
            expect={"prefect.flow-run.*"},
            for_each={"prefect.resource.id"},
            posture=Posture.Proactive,
            within=timedelta(seconds=LOST_SECONDS),
        ),
        actions=[
            ChangeFlowRunState(
                name=None, state=StateType.CRASHED, message=f"No heartbeat for {LOST_SECONDS} s.", force=False
            )
        ],
    )
    # An update would make the server forget the runs that it is watching, such as those of a machine just lost.
    if not client.read_automations_by_name(AUTOMATION):
        client.create_automation(automation)
