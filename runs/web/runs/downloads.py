"""Results and suites as files."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack

from django.http import FileResponse, Http404, HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from runs.reports.formats import export
from runs.results.index.filters import ResultFilter
from runs.results.index.search import matching
from runs.results.models import Run
from runs.suites.export import stream_suite
from runs.suites.models import SuiteVersion
from runs.suites.writers import FORMATS

LABELS = {
    "csv": "CSV",
    "xlsx": "Excel",
    "jsonl": "JSON Lines",
    "json": "JSON",
    "parquet": "Parquet",
    "tsv": "TSV",
    "yaml": "YAML",
}


def results(request: HttpRequest, pk: int, format: str) -> HttpResponseBase:
    run = get_object_or_404(Run, pk=pk)
    chosen = ResultFilter.parse(request.GET)
    if format == "html":
        # The report is made of the Run page, which offers these downloads.
        from runs.web import report

        return report.download([run], only=chosen)
    records = export.records_of(run, matching(run, chosen), chosen.judge)
    chunks = export.stream(records, _known(format), of_one_judge=bool(chosen.judge))
    return _attachment(StreamingHttpResponse(chunks), f"run {run.pk} {run.name}", format)


def suite(request: HttpRequest, pk: int, format: str) -> StreamingHttpResponse:
    version = get_object_or_404(SuiteVersion, pk=pk)
    chunks = stream_suite(version, _known(format))
    response = _whole(chunks) if format == "xlsx" else StreamingHttpResponse(chunks)
    return _attachment(response, version.head.name, format)


def _known(format: str) -> str:
    if format not in FORMATS:
        raise Http404
    return format


def _whole(chunks: Iterable[bytes]) -> FileResponse:
    """A cell too long for a spreadsheet must be refused before the download starts."""
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile())
        file.writelines(chunks)
        file.seek(0)
        stack.pop_all()
    return FileResponse(file)


def _attachment(response: StreamingHttpResponse, name: str, format: str) -> StreamingHttpResponse:
    stem = slugify(name.replace("/", " "), allow_unicode=True)[:80] or "export"
    response["Content-Type"] = FORMATS[format]
    response["Content-Disposition"] = content_disposition_header(True, f"{stem}.{format}") or ""
    return response
