"""Importing and exporting 100,000 cases in each format, as whole processes."""

from collections.abc import Iterator

from benchmarks.harness import Figure, Timing, command, installed, text_cases

CASES = 100_000
FORMATS = ("jsonl", "json", "csv", "tsv", "yaml", "xlsx", "parquet")
SECONDS, MEGABYTES = 10, 400


def measure() -> Iterator[Figure]:
    peaks = {}
    for work, timing in _timings():
        peaks[work] = timing.megabytes
        note = f"{timing.cpu:.1f} s CPU, {timing.megabytes:.0f} MB"
        yield Figure(work, timing.seconds, "s", SECONDS, note=note)
    most = max(peaks, key=peaks.__getitem__)
    yield Figure("The most memory that any of these took", peaks[most], "MB", MEGABYTES, note=most)


def _timings() -> Iterator[tuple[str, Timing]]:
    with installed() as source:
        command(source, "run", source.write("cases.jsonl", text_cases(CASES)), "--judge", "exact")
        for format in FORMATS:
            suite, results = source.folder / f"suite.{format}", f"results.{format}"
            exported = command(source, "export", "--suite", "cases", suite)
            yield f"Export {CASES:,} cases, {format}", exported
            with installed() as empty:
                imported = command(empty, "import", suite)
            assert f"{CASES:,} cases" in imported.output
            yield f"Import {CASES:,} cases, {format}", imported
            yield f"Export {CASES:,} results, {format}", command(source, "export", 1, results)
