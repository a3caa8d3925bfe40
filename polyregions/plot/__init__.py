"""Pictures. Only this package's modules import matplotlib."""

from typing import Any

Layer = bool | dict[str, Any]  # off, on, or on with matplotlib's options
