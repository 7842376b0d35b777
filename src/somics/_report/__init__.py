"""The report: its content, and the page, styles and scripts that show it, put together into one file."""
