"""One self-contained HTML page that indexes a video, from saved events."""

from streamdet.report.write import write_report

__all__ = ["write_report"]
