"""The dashboard's routes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qs, urlencode

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tokenless.errors import TokenlessError
from tokenless.events.sql import Sql
from tokenless.stats.local import LocalStats
from tokenless.stats.store import Store
from tokenless.suite.failures import describe
from tokenless.suite.settings import SuiteSettings
from tokenless_report.dashboard import access, formats, pages
from tokenless_report.dashboard.pages import Options, Page

ROOT = "/dashboard"

_HERE = Path(__file__).parent
_STATIC = {file.name: file for file in (_HERE / "static").iterdir()}
_TEMPLATES = Environment(
    loader=FileSystemLoader(_HERE / "templates"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.filters.update(formats.FILTERS)
_MAX_FORM_BYTES = 4096
_CARRIED = ("since", "until", "agent", "tool", "kind", "price")


def mount(app: FastAPI, store: Store | LocalStats, token: str, suite: SuiteSettings) -> None:
    """Add the pages to `app`. Only a `LocalStats` has any text to show."""
    gate = access.Gate(token, suite.dashboard_hosts)
    site = FastAPI(
        openapi_url=None,
        dependencies=[Depends(gate.check_site)],
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    _explain_failures(site)
    _add_entrance(site, gate)
    _add_pages(site, gate, store, suite.trace_url)
    app.mount(ROOT, site)
    app.add_route("/", lambda _: RedirectResponse(f"{ROOT}/"), include_in_schema=False)


def _add_pages(site: FastAPI, gate: access.Gate, store: Store | LocalStats, trace_url: str) -> None:
    local = isinstance(store, LocalStats)
    readers: dict[str, Callable[[Sql, Options], Page]] = {
        "overview": pages.overview,
        "sessions": pages.sessions,
        "session": pages.session,
        "tasks": pages.task_list,
        "task": pages.task,
        "record": pages.record,
        "studies": pages.studies,
        "study": pages.study,
        "health": lambda sql, _: pages.health(sql, local=local),
    }

    def admit(request: Request) -> None:
        if not gate.admits(request):
            raise HTTPException(401, "")

    @site.get("/{name:path}", dependencies=[Depends(admit)])
    def show(request: Request, name: str, options: Annotated[Options, Query()]) -> Response:
        if (name := name or "overview") not in readers:
            raise HTTPException(404, "There is no such page.")
        with store.reading() as sql:
            page = readers[name](sql, options)
        if options.format == "csv":
            saved_as = {"Content-Disposition": f'attachment; filename="tokenless-{name}.csv"'}
            return Response(formats.spreadsheet(page["rows"]), 200, access.HEADERS | saved_as, "text/csv")
        if name == "record" and isinstance(store, LocalStats):
            page |= pages.texts(store, page["call"])
        return _render(request, name, options=options, local=local, trace_url=trace_url, **page)


def _add_entrance(site: FastAPI, gate: access.Gate) -> None:
    def enter(request: Request, target: str) -> Response:
        response = RedirectResponse(target if target.startswith(f"{ROOT}/") else f"{ROOT}/", 303, access.HEADERS)
        gate.remember(request, response)
        return response

    @site.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in _STATIC:
            raise HTTPException(404, "There is no such file.")
        return FileResponse(_STATIC[name], headers=access.HEADERS | {"Cache-Control": "no-cache"})

    @site.get("/enter")
    async def by_link(request: Request, ticket: str = "") -> Response:
        if not (gate.redeem(ticket) or gate.admits(request)):
            raise HTTPException(401, "That link has been used, or is too old.")
        return enter(request, "")

    @site.post("/enter")
    async def by_form(request: Request) -> Response:
        if int(request.headers.get("content-length", _MAX_FORM_BYTES)) >= _MAX_FORM_BYTES:
            raise HTTPException(413, "The form is too long.")
        form = {name: value for name, [value, *_] in parse_qs((await request.body()).decode(errors="replace")).items()}
        if not gate.is_token(form.get("token", "")):
            raise HTTPException(401, "That is not the token.")
        return enter(request, form.get("next", ""))


def _explain_failures(site: FastAPI) -> None:
    @site.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        name = "enter" if error.status_code == 401 else "failure"
        return _render(request, name, error.status_code, detail=error.detail)

    @site.exception_handler(TokenlessError)
    def failed(request: Request, error: TokenlessError) -> Response:
        status, _, detail = describe(error)
        return _render(request, "failure", status, detail=detail)

    @site.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        detail = "; ".join(f"{cause['loc'][-1]}: {cause['msg']}" for cause in error.errors())
        return _render(request, "failure", 400, detail=detail)


def _render(request: Request, name: str, status: int = 200, **values: Any) -> Response:
    given = dict(request.query_params)
    text = _TEMPLATES.get_template(f"{name}.html").render(
        values,
        root=ROOT,
        page=name,
        link=partial(_link, {key: value for key, value in given.items() if key in _CARRIED}),
        here=partial(_link, given, request.scope["path"].removeprefix(f"{ROOT}/")),
    )
    return HTMLResponse(text, status, access.HEADERS)


def _link(kept: dict[str, str], page: str, **changes: object) -> str:
    query = urlencode({name: value for name, value in (kept | changes).items() if value not in (None, "")})
    return f"{ROOT}/{page}{'?' * bool(query)}{query}"
