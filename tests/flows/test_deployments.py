"""The deployments, on one `ql up` with a real server and two workers in the GPU pool."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import psutil
import pytest
from prefect import get_client
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import temporary_settings

from flows.deploy import Nightly, check_nightly, deploy, online_workers
from flows.local_server import LocalServer
from flows.server import answers, configured_api
from qlcore.errors import Refused
from tests.support.batches import (
    BEACH,
    CATS,
    TINY,
    ask,
    environment,
    leftovers,
    run_job,
    wait_for,
    work_done,
    write_scenes,
)

STEPS = 40
SLOW = TINY | {"finetune.steps": STEPS, "runtime.checkpoint_seconds": 0.01}
ONCE = {"layouts": 1, "adapters": 1, "edits": 1, "scores": 1}


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.environment = environment(folder / "prefect", PREFECT_API_URL=self.url, PREFECT_WORKER_QUERY_SECONDS="1")
        self.environment["PREFECT_UI_ENABLED"] = "false"

    def up(self, *options):
        log = self.folder / f"up{len(options)}.log"
        with log.open("w") as file:
            command = [sys.executable, "-m", "ql_edit", "up", *map(str, options)]
            process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=file, stderr=file)
        wait_for(lambda: "Ready" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return process

    def stop(self):
        # At exit, this process would keep trying to send its last events to a server that is gone.
        EventsWorker.drain_all(timeout=20)
        APILogWorker.drain_all(timeout=20)
        self.process.terminate()
        return self.process.wait()

    def call(self, *arguments, **more):
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(command, cwd=self.folder, env=self.environment | more, capture_output=True, text=True)

    def start(self, deployment="batch", **parameters):
        found = self.client.read_deployment_by_name(f"ql-edit/{deployment}")
        return self.client.create_flow_run_from_deployment(found.id, parameters=parameters).id

    def start_training(self, name):
        """A run of one picture, and the process that is in the middle of fine-tuning it."""
        write_scenes(self.folder / name, [0])
        store = self.folder / f"{name}-store"
        run = self.start(manifest=name, store=store.name, models="mini", methods="paper", settings=SLOW)
        return run, store, self.trainer(store)

    def trainer(self, store, other_than=None):
        def holder():
            with suppress(FileNotFoundError):
                pids = [json.loads(path.read_text())["pid"] for path in store.glob("leases/*.json")]
                return next((pid for pid in pids if pid != other_than), None)

        wait_for(lambda: list(store.glob("checkpoints/*.safetensors")))
        return psutil.Process(wait_for(holder))

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def children_of(self, run):
        return self.client.read_flow_runs(flow_run_filter=FlowRunFilter(parent_flow_run_id={"any_": [run]}))

    def ending(self, run):
        wait_for(lambda: self.client.read_flow_run(run).state.is_final(), pause=0.5)
        return self.client.read_flow_run(run).state.name


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    # The folder is a user's project, whose modules have the names of our packages.
    (cluster.folder / "flows").mkdir()
    for name in ("tasks.py", "storage.py", "flows/__init__.py"):
        (cluster.folder / name).write_text("MINE = True\n")
    cluster.process = cluster.up("--port", cluster.port, "--workers", 2)
    try:
        lines = cluster.call("ql_edit", "up", "--env").stdout.splitlines()
        cluster.exports = dict(line.removeprefix("export ").split("=") for line in lines)
        settings = {"api.url": cluster.url, "api.auth_string": cluster.exports["PREFECT_API_AUTH_STRING"]}
        with temporary_settings(settings), get_client(sync_client=True) as cluster.client:
            yield cluster
    finally:
        cluster.stop()


@pytest.fixture(scope="module")
def lost(cluster):
    """A worker killed together with its shard. The server takes 90 s to notice, which the other tests fill."""
    run, store, trainer = cluster.start_training("lost")
    worker = next(parent for parent in trainer.parents() if parent.ppid() == cluster.process.pid)
    for process in (worker, *worker.children(recursive=True)):
        process.kill()
    return run, store


def test_the_server_wants_its_password_and_serves_only_its_own_origin(cluster):
    assert cluster.exports["PREFECT_API_URL"] == cluster.url
    own = cluster.url.removesuffix("/api")
    with httpx.Client(base_url=cluster.url, trust_env=False) as http:
        assert http.post("/deployments/filter").status_code == 401
        assert http.post("/deployments/filter", auth=("ql", "guess")).status_code == 401
        for origin, allowed in ((own, own), ("https://elsewhere.example", None)):
            headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
            assert (
                http.options("/deployments/filter", headers=headers).headers.get("access-control-allow-origin")
                == allowed
            )
    password = cluster.exports["PREFECT_API_AUTH_STRING"].encode()
    holders = [path for path in cluster.folder.rglob("*") if path.is_file() and password in path.read_bytes()]
    assert [path.stat().st_mode & 0o777 for path in holders] == [0o600]


def test_its_owner_is_let_in_unasked_and_another_user_is_told_why_not(cluster, tmp_path):
    with temporary_settings({"home": cluster.folder / "prefect"}, restore_defaults={"api.auth_string"}):
        assert configured_api() == cluster.url
        assert answers()
    with temporary_settings({"home": tmp_path}, restore_defaults={"api.auth_string"}):
        # The password of a server that has stopped is not sent to whoever has its port now.
        LocalServer(cluster.port, cluster.exports["PREFECT_API_AUTH_STRING"]).save()
        configured_api()
        with pytest.raises(Refused, match="ql up --env"):
            answers()


def test_a_nightly_deployment_of_an_earlier_release_gets_the_new_flow_and_keeps_its_parameters(cluster, monkeypatch):
    def nightly():
        return cluster.client.read_deployment_by_name("ql-edit/nightly")

    new, parameters = nightly(), {"manifest": "mine", "workers": 2, "command": "nightly"}
    old = DeploymentUpdate(entrypoint="flows.batch:edit_batch", parameters=parameters, parameter_openapi_schema={})
    cluster.client.update_deployment(new.id, old)
    for name, value in (cluster.environment | cluster.exports).items():
        monkeypatch.setenv(name, value)
    deploy(None)
    assert (nightly().entrypoint, nightly().parameters) == (new.entrypoint, parameters)
    assert (nightly().parameter_openapi_schema, nightly().job_variables) == (
        new.parameter_openapi_schema,
        new.job_variables,
    )


def test_a_deployed_run_gives_the_same_rows_as_a_local_one(cluster):
    write_scenes(cluster.folder / "pair", [0, 1], CATS, BEACH)
    settings = TINY | {"runtime.shard": 1}
    parameters = ["manifest=pair", "instructions=pair/instructions.txt", "store=remote", "models=mini", "seeds=3"]
    parameters += ["methods=paper,copy", f"settings={json.dumps(settings)}"]
    wait_for(lambda: online_workers() == {"ql-cpu": 1, "ql-gpu": 2}, pause=0.5)
    options = [part for parameter in parameters for part in ("-p", parameter)]
    done = cluster.call("prefect", "deployment", "run", "ql-edit/batch", *options, "--watch", **cluster.exports)
    assert done.returncode == 0, done.stdout

    local, remote = cluster.folder / "local", cluster.folder / "remote"
    run_job(local, cluster.folder / "pair", settings, methods="paper,copy", seeds=3)
    sql = "SELECT * EXCLUDE (run_id, seconds, written_at, clip_score, kept_psnr, ap, found_boxes, found_scores,"
    sql += " target_boxes, source_boxes) FROM latest"
    assert len(ask(remote, sql)) == 8
    assert ask(remote, sql) == ask(local, sql)
    # The workers have fewer threads, which moves the last digits.
    sql = "SELECT unnest([clip_score, ap] || flatten(target_boxes)) AS value FROM latest"
    here, there = ([row["value"] for row in ask(store, sql)] for store in (local, remote))
    assert there == pytest.approx(here, rel=0.01, abs=0.01)

    [run] = ask(remote, "SELECT flow_run_id FROM runs")
    assert len(cluster.children_of(run["flow_run_id"])) == 2
    artifacts = cluster.client.read_artifacts(flow_run_filter=FlowRunFilter(id={"any_": [run["flow_run_id"]]}))
    data = {artifact.type: artifact.data for artifact in artifacts}
    assert data["progress"] == 100
    assert [row["n"] for row in json.loads(data["table"])] == [2] * 4


@pytest.mark.slow
@pytest.mark.usefixtures("lost")
def test_a_killed_shard_is_sent_again_and_outlives_its_killed_parent(cluster):
    run, store, first = cluster.start_training("killed")
    first.kill()
    cluster.trainer(store, other_than=first.pid)
    for process in cluster.processes():
        with suppress(psutil.NoSuchProcess):
            if process.environ().get("PREFECT__FLOW_RUN_ID") == str(run):
                process.kill()
    assert cluster.ending(run) == "Crashed"
    assert sorted(cluster.ending(child.id) for child in cluster.children_of(run)) == ["Completed", "Crashed"]
    assert ask(store, "SELECT status FROM results") == [{"status": "ok"}]
    assert run_job(store, cluster.folder / "killed", SLOW).reused == 1
    assert work_done(store) == ONCE
    assert not leftovers(store)


@pytest.mark.slow
def test_the_schedule_fires_and_three_queued_nights_train_each_picture_once(cluster):
    write_scenes(cluster.folder / "nightly", [0])
    store = cluster.folder / "nights"
    assert not cluster.client.read_deployment_by_name("ql-edit/nightly").schedules
    # A second `ql up` sets the running server up again. The queue grows while the pool is paused.
    cluster.client.update_work_pool("ql-cpu", WorkPoolUpdate(is_paused=True))
    parameters = ["manifest=nightly", "store=nights", "models=mini", "methods=paper", f"settings={json.dumps(TINY)}"]
    options = [part for parameter in parameters for part in ("-p", parameter)]
    second = cluster.up("--workers", 0, "--cron", "* * * * *", *options)
    second.send_signal(signal.SIGINT)
    assert second.wait() == 0
    runs = [cluster.start("nightly") for _ in range(2)]

    def due():
        by_schedule = FlowRunFilter(tags={"all_": ["auto-scheduled"]})
        found = cluster.client.read_flow_runs(flow_run_filter=by_schedule)
        return [run.id for run in found if run.expected_start_time < datetime.now(UTC)]

    scheduled = wait_for(due, pause=0.5)[0]
    cluster.client.update_work_pool("ql-cpu", WorkPoolUpdate(is_paused=False))
    wait_for(lambda: not cluster.client.read_flow_run(scheduled).state.is_scheduled(), pause=0.5)
    nightly = cluster.client.read_deployment_by_name("ql-edit/nightly")
    cluster.client.update_deployment_schedule(nightly.id, nightly.schedules[0].id, active=False)
    assert [cluster.ending(run) for run in (scheduled, *runs)] == ["Completed"] * 3
    assert work_done(store) == ONCE
    rows = ask(store, "SELECT command, status, reused FROM results JOIN runs USING (run_id)")
    assert len(rows) >= 3
    assert {(row["command"], row["status"]) for row in rows} == {("nightly", "ok")}
    assert sum(not row["reused"] for row in rows) == 1


@pytest.mark.slow
def test_a_run_whose_worker_was_lost_finishes_unaided_from_its_checkpoint(cluster, lost):
    run, store = lost
    assert cluster.ending(run) == "Completed"
    states = {child.state.name: child.state.message for child in cluster.children_of(run)}
    assert states == {"Crashed": "No heartbeat for 90 s.", "Completed": None}
    assert work_done(store) == ONCE
    assert 0 < ask(store, "SELECT units FROM timings WHERE stage = 'finetune'")[0]["units"] < STEPS
    assert not leftovers(store)


def test_the_doctor_is_content_until_sigterm_has_stopped_everything(cluster):
    doctor = ("ql_edit", "doctor", "--models", "mini", "--store", "remote", "--no-trial")
    done = cluster.call(*doctor)
    assert done.returncode == 0
    assert "1 in ql-cpu and 2 in ql-gpu" in done.stdout
    family = cluster.processes()
    assert cluster.stop() == 0
    assert len(family) >= 4
    wait_for(lambda: all(map(is_gone, family)), seconds=30)
    done = cluster.call(*doctor)
    assert done.returncode == 1
    assert [line.split()[:2] for line in done.stdout.splitlines() if "FAIL" in line] == [["FAIL", "server"]]


@pytest.mark.parametrize(
    ("parameters", "schedule", "message"),
    [
        ({"min_sucess": 90}, {}, "Did you mean 'min_success'"),
        ({"min_success": "high"}, {}, "min_success"),
        ({"methods": "papre"}, {}, "Did you mean 'paper'"),
        ({}, {"cron": "at two"}, "Bad schedule"),
        ({}, {"timezone": "Mars/Olympus"}, "Bad schedule"),
    ],
)
def test_a_nightly_run_that_would_fail_is_refused_by_day(tmp_path, parameters, schedule, message):
    given = {"manifest": str(write_scenes(tmp_path, [0])), "models": "mini"}
    check_nightly(Nightly(given, {}))
    with pytest.raises(Refused, match=message):
        check_nightly(Nightly(given | parameters, schedule))
