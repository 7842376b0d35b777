"""The report's page: a template, styles and scripts, put together with the results into one file."""

from somics._report.packing import pack_table
from somics._report.page import Report, render

__all__ = ["Report", "pack_table", "render"]
