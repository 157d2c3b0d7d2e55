"""One self-contained HTML page from saved events: an index of a video, or the place to review its redaction."""

from streamdet.report.write import write_report

__all__ = ["write_report"]
