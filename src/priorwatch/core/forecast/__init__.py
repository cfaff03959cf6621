"""When a stream's trend will cross a limit. docs/forecasts.md describes the method."""

from priorwatch.core.forecast.crossing import Forecast

__all__ = ["Forecast"]
