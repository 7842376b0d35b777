"""Settings that hold for the whole package."""

from dataclasses import dataclass


@dataclass(slots=True)
class Settings:
    """The settings in `somics.settings`.

    Attributes
    ----------
    progress
        Whether long work shows a progress bar. By default it does in a terminal or a notebook, and not in a log.

    Examples
    --------
    >>> som.settings.progress = False  # doctest: +SKIP
    """

    progress: bool | None = None


settings = Settings()
