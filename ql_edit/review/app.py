"""What the page asks of its server."""

from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from ql_edit.report import summary
from ql_edit.report.edits import described
from ql_edit.report.pictures import CARD_SIDE, Picture, absences, read_picture
from ql_edit.report.rendering import render
from ql_edit.report.selection import Selection
from ql_edit.review.guard import Guard
from ql_edit.review.snapshots import Snapshot, Snapshots
from qlcore.errors import Refused
from storage import reviews
from storage.compaction import compact
from storage.errors import StoreError

MAX_ROWS = 200
"""Of one request for edits."""
MAX_BODY_BYTES = 4096
MERGE_EVERY = 200
"""Each review is a file of its own until so many are merged."""


class Decision(BaseModel):
    edit_key: str
    review: reviews.Review | None


class Undoing(BaseModel):
    edit_key: str
    review_id: str


Body = TypeVar("Body", bound=BaseModel)


class Endpoints:
    def __init__(self, selection: Selection) -> None:
        self._selection, self._store = selection, selection.store
        self._snapshots = Snapshots(selection)
        self._decisions = count(1)
        # A wrong condition or an empty store is refused before the server starts.
        self._snapshots.newest()

    def page(self, request: Request) -> Response:
        snapshot = self._snapshots.newest()
        data = {"snapshot": snapshot.number, "index": snapshot.index, "reviews": reviews.stored(self._store)}
        page = render(self._selection, snapshot.edits, data, served=True)
        return HTMLResponse(page.html, headers={"Content-Security-Policy": page.policy})

    def edits(self, request: Request) -> Response:
        edits, rows = self._snapshot(request).edits, request.query_params.get("rows", "").split(",")
        if len(rows) > MAX_ROWS or not all(row.isdecimal() and len(row) < 12 and int(row) < len(edits) for row in rows):
            raise HTTPException(400, f"Give up to {MAX_ROWS} rows below {len(edits)}.")
        # Unlike `take`, slices do not first join the table's chunks.
        return JSONResponse([described(edits.slice(int(row), 1))[0] for row in rows])

    def summary(self, request: Request) -> Response:
        return JSONResponse(self._snapshot(request).scores | {"agreement": summary.agreement(self._selection)})

    def picture(self, request: Request, side: int | None) -> Response:
        path = request.query_params.get("path", "")
        if not any(path in snapshot.paths for snapshot in self._snapshots.held):
            raise HTTPException(404, "No edit that is shown has this picture. Reload the page.")
        picture = self._whole(path, side)
        return Response(picture.data, media_type=picture.media_type, headers={"Cache-Control": "private, max-age=600"})

    def review(self, decision: Decision) -> Response:
        outputs = (snapshot.output_of(decision.edit_key) for snapshot in self._snapshots.held)
        if not (output := next(filter(None, outputs), None)):
            raise HTTPException(404, "No edit that is shown has this key and a result. Reload the page.")
        if decision.review == "approved":
            self._whole(output, None)
        review_id = reviews.record(self._store, [decision.edit_key], decision.review)
        merge = None if next(self._decisions) % MERGE_EVERY else BackgroundTask(compact, self._store, MERGE_EVERY // 2)
        return JSONResponse({"review": decision.review, "review_id": review_id}, background=merge)

    def undo(self, undoing: Undoing) -> Response:
        reviews.undo(self._store, undoing.review_id)
        return JSONResponse({"review": reviews.stored(self._store, [undoing.edit_key]).get(undoing.edit_key)})

    def _snapshot(self, request: Request) -> Snapshot:
        for snapshot in self._snapshots.held:
            if snapshot.number == request.path_params["snapshot"]:
                return snapshot
        raise HTTPException(409, "The store has changed since this page was opened. Reload it.")

    def _whole(self, path: str, side: int | None) -> Picture:
        if picture := read_picture(self._store, path, side):
            return picture
        raise HTTPException(404, absences(self._store, [path])[path])


def review_app(selection: Selection, token: str) -> Starlette:
    """The page is at /TOKEN/."""
    endpoints = Endpoints(selection)
    routes = [
        Route("/", endpoints.page),
        Route("/{snapshot:int}/edits", endpoints.edits),
        Route("/{snapshot:int}/summary", endpoints.summary),
        Route("/picture", partial(endpoints.picture, side=None)),
        Route("/thumbnail", partial(endpoints.picture, side=CARD_SIDE)),
        Route("/review", _taking(Decision, endpoints.review), methods=["POST"]),
        Route("/undo", _taking(Undoing, endpoints.undo), methods=["POST"]),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        middleware=[Middleware(Guard, token)],
        max_body_size=MAX_BODY_BYTES,
        exception_handlers=dict.fromkeys((StoreError, Refused), lambda _, error: PlainTextResponse(str(error), 503)),
    )


def _taking(model: type[Body], endpoint: Callable[[Body], Response]) -> Callable[[Request], Awaitable[Response]]:
    async def take(request: Request) -> Response:
        try:
            parsed = model.model_validate_json(await request.body())
        except ValidationError:
            raise HTTPException(400, f"Send JSON with a valid {' and '.join(model.model_fields)}.") from None
        return await run_in_threadpool(endpoint, parsed)

    return take
