"""The flow, called in this process against a real server."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import asdict, replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import numpy as np
import pytest
from PIL import ExifTags, Image
from prefect import flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.states import Completed, Crashed

import ql_edit
from flows import pool
from flows.batch import edit_batch
from flows.shards import work_shards
from ql_edit import runner
from ql_edit.runner import run
from qlcore import picture_files, stages
from qlcore.datasets.scenes import draw_scene
from qlcore.errors import Refused
from qlcore.methods.baselines import copy, prompt_only
from storage import reviews
from storage.schemas import EDITS, SCORES
from storage.store import Store
from tasks import score
from tasks.common import keys
from tasks.common.summary import RunFailed
from tests.support.batches import (
    BEACH,
    CATS,
    ask,
    job,
    leftovers,
    own_server,
    run_job,
    undrawing_pack,
    wait_for,
    work_done,
    write_labelled,
    write_scenes,
)
from tests.support.s3 import s3_server

CONTRACT = """run_id image caption instruction kind method seed status error reused edit_key adapter_key output
source_count target_class target_count target_boxes found_count oa ap edit_happened success clip_score image_reward
kept_psnr attempts seconds""".split()  # noqa: SIM905


@pytest.fixture(scope="module", autouse=True)
def server():
    with own_server():
        yield


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def folder(tmp_path):
    return write_scenes(tmp_path / "in", [0, 1])


def counts(layouts, adapters, edits, scores):
    return {"layouts": layouts, "adapters": adapters, "edits": edits, "scores": scores}


def test_a_run_gives_a_row_for_each_picture_instruction_method_and_seed(store, folder):
    write_scenes(folder, [], "Turn the dogs into cats", "add two")
    summary = run_job(store, folder, methods="anchored,paper", seeds="0,1", limit=1)
    rows = ask(store, "FROM latest")
    assert (summary.rows, summary.failed) == (8, 0)
    assert list(rows[0])[: len(CONTRACT)] == CONTRACT
    assert [(row["instruction"], row["method"], row["seed"]) for row in rows] == [
        (instruction, method, seed)
        for instruction in ("Turn the dogs into cats", "add two")
        for method in ("anchored", "paper")
        for seed in (0, 1)
    ]
    targets = {(row["kind"], row["source_count"], row["target_class"], row["target_count"]) for row in rows}
    assert targets == {("class", 3, "cat", 3), ("count", 3, "dog", 5)}
    assert {(row["image"], row["caption"], row["reused"]) for row in rows} == {("0.png", "three dogs", False)}
    assert all(row["seconds"] > 0 and len(row["target_boxes"]) == row["target_count"] for row in rows)
    assert len({Image.open(store / row["output"]).tobytes() for row in rows}) == 8
    assert work_done(store) == counts(1, 2, 8, 8)
    assert ask(store, "SELECT state, planned FROM runs") == [{"state": "completed", "planned": 8}]
    assert not leftovers(store)


def test_each_change_redoes_only_what_depends_on_it(store, folder, tmp_path, monkeypatch):
    run_job(store, folder)
    first = ask(store, "SELECT * EXCLUDE (run_id, reused, written_at) FROM latest")
    store = shutil.move(store, tmp_path / "moved")
    assert run_job(store, folder).reused == 2
    assert ask(store, "SELECT * EXCLUDE (run_id, reused, written_at) FROM latest") == first
    assert work_done(store) == counts(2, 2, 2, 2)

    write_scenes(folder, [], CATS, BEACH)
    assert run_job(store, folder).reused == 2
    assert work_done(store) == counts(2, 2, 4, 4)

    monkeypatch.setattr(keys, "SCORE", replace(keys.SCORE, version=keys.SCORE.version + 1))
    assert run_job(store, folder).reused == 4
    assert work_done(store) == counts(2, 2, 4, 8)

    draw_scene(7, count=2, label="dog").picture.save(folder / "1.png")
    run_job(store, folder)
    assert work_done(store) == counts(3, 3, 6, 10)
    assert ask(store, "SELECT DISTINCT image, source_count FROM latest WHERE NOT reused") == [
        {"image": "1.png", "source_count": 2}
    ]


def test_a_copy_of_a_file_and_other_words_for_an_edit_cost_nothing(store, folder):
    shutil.copy(folder / "0.png", folder / "1.png")
    write_scenes(folder, [], CATS, "change them into cats")
    assert run_job(store, folder).rows == 4
    assert work_done(store) == counts(1, 1, 1, 1)


def test_a_deleted_or_damaged_adapter_is_trained_again_when_it_is_needed(store, folder):
    run_job(store, folder)
    deleted, damaged = (store / "adapters").iterdir()
    deleted.unlink()
    damaged.write_bytes(damaged.read_bytes()[:-4] + b"oops")
    assert run_job(store, folder).reused == 2
    assert run_job(store, folder, seeds=1).failed == 0
    assert work_done(store) == counts(2, 4, 4, 4)


def test_bad_items_fail_alone_and_the_next_run_retries_them(store, folder):
    write_scenes(folder, [2], BEACH, "remove five")
    (folder / "empty.jpg").touch()
    draw_scene(3, count=3, label="dog").picture.resize((512, 512)).save(folder / "cut.jpg")
    whole = (folder / "cut.jpg").read_bytes()
    (folder / "cut.jpg").write_bytes(whole[: len(whole) // 2])
    summary = run_job(store, folder, methods="copy")
    errors = {(row["image"], row["kind"]): (row["failed_stage"], row["error"]) for row in ask(store, "FROM failures")}
    assert (summary.rows, summary.failed) == (10, 7)
    assert errors["empty.jpg", "scene"][1].startswith("empty.jpg is an empty file")
    assert errors["cut.jpg", "scene"][1].startswith("cut.jpg is damaged")
    assert errors["0.png", "count"] == ("plan", "Cannot remove 5: the picture has only three dogs.")

    (folder / "cut.jpg").write_bytes(whole)
    again = run_job(store, folder, methods="copy")
    assert (again.reused, again.failed) == (3, 6)


def test_nothing_is_trained_for_edits_that_cannot_be_made(store, folder):
    write_scenes(folder, [], "remove five")
    assert run_job(store, folder).failed == 2
    assert work_done(store) == counts(2, 0, 0, 0)


def test_a_fine_tune_that_diverges_is_neither_cached_nor_scored(store, folder):
    run_job(store, folder, {"finetune.learning_rate": 1e30, "finetune.steps": 3}, methods="paper,copy", limit=1)
    assert ask(store, "SELECT method, failed_stage FROM latest") == [
        {"method": "paper", "failed_stage": "finetune"},
        {"method": "copy", "failed_stage": None},
    ]
    assert work_done(store) == counts(1, 0, 1, 1)


def test_an_error_of_any_type_fails_one_edit_and_a_model_that_will_not_load_one_method(store, folder, monkeypatch):
    real = copy.edit

    def break_on_one_seed(models, settings, requests):
        if any(request.seed == 1 for request in requests):
            raise KeyError("unet")
        yield from real(models, settings, requests)

    def refuse(*_):
        raise Refused("Cannot load it.")

    monkeypatch.setattr(copy, "edit", break_on_one_seed)
    monkeypatch.setattr(prompt_only, "edit", refuse)
    run_job(store, folder, methods="prompt-only,copy", seeds="0,1,2", limit=1)
    errors = [row["error"] for row in ask(store, "FROM latest")]
    assert errors == [*["Cannot load it."] * 3, None, "KeyError: 'unet'", None]


def test_what_is_lost_or_damaged_is_made_again_and_nothing_else(store, folder):
    write_scenes(folder, [2, 3])
    run_job(store, folder, methods="copy")
    first = ask(store, "FROM latest")
    whole = {row[name]: (store / row[name]).read_bytes() for row in first for name in ("source", "output")}
    (store / first[0]["output"]).unlink()
    (store / first[1]["output"]).write_bytes(whole[first[1]["output"]][:-99])
    (store / first[2]["source"]).write_bytes(whole[first[2]["source"]][:-99])
    # The same size, so that only reading it shows the damage.
    (store / first[0]["source"]).write_bytes(
        bytes(byte ^ (at == 200) for at, byte in enumerate(whole[first[0]["source"]]))
    )
    summary = run_job(store, folder, methods="copy")
    assert (summary.reused, summary.failed) == (2, 0)
    assert {path: (store / path).read_bytes() for path in whole} == whole
    assert work_done(store) == counts(4, 0, 6, 6)

    (store / first[3]["source"]).unlink()
    assert run_job(store, folder, methods="copy").reused == 4
    assert (store / first[3]["source"]).read_bytes() == whole[first[3]["source"]]


def test_an_edit_stored_without_labels_gets_them_and_is_not_made_again(store, folder, monkeypatch):
    run_job(store, folder, methods="copy", limit=1)
    opened = Store.open(store)
    [edit] = opened.rows(EDITS)
    for path in opened.commits(EDITS) | opened.commits(SCORES):
        opened.delete(path)
    opened.commit(
        EDITS, [{name: value for name, value in edit.items() if not name.startswith(("result_", "request_"))}]
    )
    monkeypatch.delattr(copy, "edit")
    assert run_job(store, folder, methods="copy", limit=1).reused == 1
    assert ask(store, "SELECT result_labels, seconds FROM latest") == [
        {"result_labels": ["cat"] * 3, "seconds": edit["seconds"]}
    ]


def test_a_rejected_edit_alone_is_made_again_with_a_new_seed(store, folder):
    def edit_keys():
        return [row["edit_key"] for row in ask(store, "FROM current_results ORDER BY image")]

    run_job(store, folder, methods="copy")
    first = edit_keys()
    decision = reviews.record(Store.open(store), first[:1], "rejected")
    assert run_job(store, folder, methods="copy").reused == 1
    second = edit_keys()
    assert second[0] != first[0] and second[1:] == first[1:]
    assert ask(store, "SELECT DISTINCT seed FROM results") == [{"seed": 0}]
    assert ask(store, "SELECT seed FROM edits WHERE edit_key = $1", second[0]) != [{"seed": 0}]
    assert run_job(store, folder, methods="copy").reused == 2

    reviews.undo(Store.open(store), decision)
    assert run_job(store, folder, methods="copy").reused == 2
    assert edit_keys() == first


def test_instructions_that_cannot_be_read_are_all_listed_first_and_fail_alone(store, folder, caplog, monkeypatch):
    write_scenes(folder, [], "juggle them", CATS, "sing to the dogs")
    listed, real = [], stages.find_layouts
    monkeypatch.setattr(stages, "find_layouts", lambda *given: listed.append(caplog.text) or real(*given))
    run_job(store, folder, methods="copy", limit=1, instructions=[str(folder / "instructions.txt"), "remove one"])
    assert "juggle them" in listed[0] and "sing to the dogs" in listed[0]
    rows = ask(store, "SELECT instruction, failed_stage, reading IS NOT NULL AS was_read FROM latest")
    assert [tuple(row.values()) for row in rows] == [
        ("juggle them", "instruction", False),
        (CATS, None, True),
        ("sing to the dogs", "instruction", False),
        ("remove one", None, True),
    ]


def test_an_edit_is_reused_while_the_objects_that_it_copied_are_in_the_bank(store, folder, tmp_path):
    def cats(*seeds):
        write_labelled(tmp_path, {f"cats/{seed}.png": (seed, "cat") for seed in seeds})
        options = {"models": undrawing_pack(tmp_path), "methods": "anchored", "objects": str(tmp_path), "limit": 1}
        run_job(store, folder, **options)
        [row] = ask(store, "FROM latest")
        assert row["result_labels"] == ["cat"] * 3 and row["donors"], row["error"]
        return row

    first = cats(10, 11)
    more = cats(10, 11, 12, 13)
    assert more["reused"] and more["edit_key"] == first["edit_key"]
    others = cats(12, 13)
    assert not others["reused"] and set(others["donors"]).isdisjoint(first["donors"])
    assert work_done(store) == counts(1, 0, 2, 2)


def test_a_new_background_may_be_a_picture_or_transparent(store, folder, tmp_path):
    Image.new("RGB", (40, 40), (200, 0, 90)).save(tmp_path / "wall.png")
    (tmp_path / "edits.csv").write_text("background\nwall.png\ntransparent\ngone.png")
    run_job(store, folder, methods="anchored", instructions=str(tmp_path / "edits.csv"), limit=1)
    wall, clear, gone = ask(store, "FROM latest")
    assert Image.open(store / wall["output"]).getpixel((0, 0)) == (200, 0, 90)
    assert Image.open(store / clear["output"]).getchannel("A").getextrema() == (0, 255)
    assert clear["oa"] == 1 and "gone.png does not exist" in gone["error"]
    assert work_done(store) == counts(1, 0, 2, 2)


def test_pictures_of_one_name_or_one_content_stay_apart_with_their_own_columns(store, folder):
    for day in ("mon", "tue", "wed"):
        (folder / day).mkdir()
        shutil.copy(folder / "0.png", folder / day / "a.png")
    (folder / "mon/a.png").write_text("broken")
    (folder / "manifest.csv").write_text("image,sku\nmon/a.png,1\ntue/a.png,2\nwed/a.png,3")
    run_job(store, folder, methods="copy")
    rows = ask(store, "SELECT location, meta['sku'] AS sku, status FROM current_results ORDER BY sku")
    assert [tuple(row.values()) for row in rows] == [
        (str(folder / "mon/a.png"), "1", "failed"),
        (str(folder / "tue/a.png"), "2", "ok"),
        (str(folder / "wed/a.png"), "3", "ok"),
    ]


def test_a_night_that_fails_before_its_plan_leaves_a_row(store, tmp_path):
    # As a deployment of release 0.1.1 has them.
    parameters = {"manifest": str(tmp_path / "gone"), "instructions": "a.txt", "workers": 4, "command": "nightly"}
    with pytest.raises(Refused):
        edit_batch(**parameters, models="mini", store=str(store))
    [row] = ask(store, "FROM runs")
    assert (row["state"], row["command"], row["manifest"]) == ("failed", "nightly", str(tmp_path / "gone"))
    assert "does not exist" in row["error"] and row["flow_run_id"]


def test_a_shard_that_breaks_keeps_its_finished_work_and_spares_the_next(store, folder, monkeypatch):
    def break_once(*_):
        monkeypatch.undo()
        raise RuntimeError("the card fell out")

    monkeypatch.setattr(score, "score_results", break_once)
    run_job(store, folder, {"runtime.shard": 1}, methods="copy")
    assert [row["error"] for row in ask(store, "FROM latest")] == ["RuntimeError: the card fell out", None]
    summary = run_job(store, folder, methods="copy")
    assert (summary.reused, summary.failed) == (2, 0)
    assert work_done(store) == counts(2, 0, 2, 2)


def test_only_a_shard_of_pictures_is_held_at_a_time(store, folder, monkeypatch):
    write_scenes(folder, range(5))
    sizes, real = [], stages.find_layouts
    monkeypatch.setattr(stages, "find_layouts", lambda *given: sizes.append(len(given[2])) or real(*given))
    assert run_job(store, folder, {"runtime.shard": 2}, methods="copy").failed == 0
    assert sizes == [2, 2, 1]


def test_a_file_that_changes_after_planning_is_not_stored_under_the_old_key(store, folder, monkeypatch):
    def read_then_change(url):
        data = real(url)
        draw_scene(9).picture.save(url)
        return data

    real = picture_files.read_source
    monkeypatch.setattr(picture_files, "read_source", read_then_change)
    run_job(store, folder, methods="copy", limit=1)
    assert ask(store, "SELECT error FROM latest") == [{"error": "0.png changed during the run. Run again."}]
    assert not (store / "sources").exists()


def test_a_rotated_twin_gives_the_same_upright_result_without_its_location(store, tmp_path):
    folder = write_scenes(tmp_path / "in", [], BEACH)
    upright = draw_scene(0, count=3, label="dog").picture.resize((160, 128))
    upright.save(folder / "a.png")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    upright.transpose(Image.Transpose.ROTATE_90).save(folder / "b.png", exif=exif)
    run_job(store, folder, methods="copy")
    plain, twin = ask(store, "FROM latest")
    assert np.allclose(plain["target_boxes"], twin["target_boxes"], atol=1e-4)
    for path in (twin["source"], twin["output"]):
        stored = Image.open(store / path)
        assert stored.tobytes() == upright.tobytes()
        assert not stored.getexif()


def test_given_boxes_are_the_layout_and_the_caption_stays_as_written(store, folder):
    (folder / "manifest.csv").write_text('image,caption,boxes\n0.png,A Dog.,"[[0, 0, 64, 32]]"')
    run_job(store, folder, methods="copy")
    assert ask(store, "SELECT caption, target_boxes FROM latest") == [
        {"caption": "A Dog.", "target_boxes": [[0, 0, 0.5, 0.25]]}
    ]


def test_pictures_made_elsewhere_are_scored_by_the_same_judge(store, folder):
    night = draw_scene(0, count=3, label="dog", place="at night").picture
    night.resize((256, 256)).save(folder / "good.jpg", quality=95)
    rows = [("0.png", "good.jpg"), ("1.png", "1.png"), ("good.jpg", "gone.png")]
    table = folder / "theirs.csv"
    table.write_text("image,instruction,result\n" + "".join(f"{a},put them at night,{b}\n" for a, b in rows))
    run_job(store, table, made_by="theirs")
    scored = ask(store, "SELECT method, oa, success, reused, failed_stage FROM latest")
    assert [tuple(row.values()) for row in scored] == [
        ("theirs", 1, 1, False, None),
        ("theirs", 1, 0, False, None),
        ("theirs", None, None, False, "read"),
    ]
    shutil.copy(folder / "0.png", folder / "good.jpg")
    assert run_job(store, table, made_by="theirs").reused == 1
    assert ask(store, "SELECT success FROM latest")[0] == {"success": 0}
    with pytest.raises(Refused, match="ql score"):
        run_job(store, table)


def test_a_run_fails_on_its_floor_and_on_a_drop_but_keeps_its_results(store, folder):
    result, table = folder / "result.png", folder / "theirs.csv"
    table.write_text("image,instruction,result\n0.png,put them at night,result.png")
    night = partial(edit_batch, **asdict(job(table, made_by="theirs")), store=str(store))
    draw_scene(0, count=3, label="dog", place="at night").picture.save(result)
    assert night(min_success=100, max_drop=0).failed == 0

    shutil.copy(folder / "0.png", result)
    with pytest.raises(RunFailed, match=r"lost 100\.0 points of success since the run before; 5 are allowed"):
        night(max_drop=5)
    with pytest.raises(RunFailed, match=r"0\.0% success, under the floor of 90%"):
        night(min_success=90)
    assert ask(store, "SELECT status, success FROM latest") == [{"status": "ok", "success": 0}]

    result.unlink()
    with pytest.raises(RunFailed, match="1 of 1 edits failed"):
        night(max_failed=99)
    assert night(max_failed=100).failed == 1
    states = [row["state"] for row in ask(store, "FROM runs ORDER BY started_at")]
    assert states == ["completed", "failed", "failed", "failed", "completed"]


def test_within_a_users_own_flow_a_run_is_a_subflow_on_their_server(store, folder, monkeypatch):
    monkeypatch.delattr(runner, "prefect_server")

    @flow
    def theirs():
        return ql_edit.run(folder, models="mini", methods="copy", store=store, limit=1)

    assert theirs().failed == 0
    with get_client(sync_client=True) as client:
        assert client.read_flow_run(ask(store, "FROM runs")[0]["flow_run_id"]).parent_task_run_id


def test_workers_are_refused_where_nothing_is_deployed(store, folder):
    with pytest.raises(Refused, match="ql up"):
        run(job(folder), str(store), "run", workers=2)
    assert not store.exists()


def test_the_pool_gets_a_few_runs_at_a_time_and_a_shard_that_keeps_crashing_fails_alone(store, folder, monkeypatch):
    monkeypatch.setattr(pool, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(pool, "SHARDS_A_RUN", 2)
    write_scenes(folder, range(6))
    queued, sent = [], []
    with get_client(sync_client=True) as client, ThreadPoolExecutor(1) as threads:
        deployment = client.create_deployment(client.create_flow(work_shards), "gpu")
        waiting = FlowRunFilter(deployment_id={"any_": [deployment]}, state={"type": {"any_": ["SCHEDULED"]}})
        parent = threads.submit(
            copy_context().run, run, job(folder, {"runtime.shard": 1}, methods="copy"), str(store), "run", 2
        )
        # This loop is the pool's one worker. It starts late, so that a queue can form.
        wait_for(lambda: len(client.read_flow_runs(flow_run_filter=waiting)) >= 2 or parent.done())
        while not parent.done():
            if children := client.read_flow_runs(flow_run_filter=waiting):
                child = min(children, key=lambda child: child.created)
                sent.append([int(path[-10:-5]) for path in child.parameters["shards"]])
                if 1 not in sent[-1]:
                    work_shards(**child.parameters)
                queued.append(len(client.read_flow_runs(flow_run_filter=waiting)))
                client.set_flow_run_state(
                    child.id, Crashed(message="no power") if 1 in sent[-1] else Completed(), force=True
                )
        client.delete_deployment(deployment)
    assert parent.result().failed == 1
    assert max(queued) == 2
    assert sorted(sent) == [[1, 2], [1, 2], [1, 2], [2], [3, 4], [5, 6]]
    [failure] = ask(store, "FROM failures")
    assert failure["image"] == "0.png" and "Crashed: no power" in failure["error"]
    assert not leftovers(store)


def test_a_signed_url_reaches_neither_the_store_nor_the_log(store, folder, caplog, monkeypatch):
    specs, real = [], stages.find_layouts
    monkeypatch.setattr(
        stages, "find_layouts", lambda *given: specs.extend(map(Path.read_text, store.glob("shards/*"))) or real(*given)
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as web:
        threading.Thread(target=web.serve_forever).start()
        try:
            urls = [f"http://me:hunter2@127.0.0.1:{web.server_port}/{name}?sig=hunter2" for name in ("0.png", "no.png")]
            (folder / "manifest.csv").write_text("\n".join(["image", *urls]))
            summary = run_job(store, folder, methods="copy")
        finally:
            web.shutdown()
    assert (summary.rows, summary.failed, len(specs)) == (2, 1, 1)
    tables = [ask(store, f"FROM {view}") for view in ("results", "runs", "edits")]
    assert "hunter2" not in repr([summary, tables, specs, caplog.text])


def test_inputs_and_store_can_both_be_on_s3(store, folder, tmp_path):
    columns = "SELECT image, edit_key, output, oa, found_count, target_boxes FROM latest"
    run_job(store, folder)
    (tmp_path / "s3").mkdir()
    with s3_server(tmp_path / "s3") as s3:
        inputs, bucket = s3.new_url(), s3.new_url()
        for path in folder.iterdir():
            fsspec.filesystem("s3").pipe_file(f"{inputs}/{path.name}", path.read_bytes())
        assert run_job(bucket, inputs).failed == 0
        assert ask(bucket, columns) == ask(store, columns)
        assert run_job(bucket, inputs).reused == 2
        assert work_done(bucket) == counts(2, 2, 2, 2)
        assert not leftovers(bucket)
