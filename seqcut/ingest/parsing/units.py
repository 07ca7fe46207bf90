"""Units of measurement that one column may mix, such as kg and g, and how they convert."""

import re
from collections.abc import Collection

# For each base unit, how many of it each unit is worth. A temperature has no such factor.
_BY_BASE: dict[str, dict[str, float]] = {
    "g": {"mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb": 453.59237, "lbs": 453.59237},
    "m": {"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    "l": {"ml": 1e-3, "mL": 1e-3, "cl": 1e-2, "dl": 0.1, "l": 1, "L": 1},
    "s": {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600},
    "W": {"mW": 1e-3, "W": 1, "kW": 1e3, "MW": 1e6, "GW": 1e9},
    "Wh": {"Wh": 1, "kWh": 1e3, "MWh": 1e6, "GWh": 1e9},
    "V": {"mV": 1e-3, "V": 1, "kV": 1e3},
    "A": {"mA": 1e-3, "A": 1, "kA": 1e3},
    "Hz": {"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9},
    "Pa": {"Pa": 1, "hPa": 1e2, "kPa": 1e3, "MPa": 1e6, "mbar": 1e2, "bar": 1e5},
    "m/s": {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704},
    "bytes": {"B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30},
}
_TEMPERATURES = {"°C", "°F"}
_UNITS = [*(unit for factors in _BY_BASE.values() for unit in factors), *sorted(_TEMPERATURES)]
# Python and Arrow read this alike.
WITH_UNIT = rf"^(?P<number>[-+−]?[0-9.][0-9.,' ]*?) ?(?P<unit>{'|'.join(_UNITS)})$"


def split(cell: str) -> tuple[str, str] | None:
    """Return the number and the unit of a cell such as "5 kg", or None if it does not end with a known unit."""
    match = None if cell[-1:].isdigit() else re.match(WITH_UNIT, cell)
    return (match["number"], match["unit"]) if match else None


def base_of(units: Collection[str]) -> str | None:
    """Return the base unit into which all of these units convert by a factor, or None if there is none."""
    return next((base for base, factors in _BY_BASE.items() if units and factors.keys() >= set(units)), None)


def related_to(unit: str) -> Collection[str]:
    """Return all the units that measure the same thing as this known one."""
    return next((factors for factors in _BY_BASE.values() if unit in factors), _TEMPERATURES)


def factors(base: str) -> dict[str, float]:
    """Return how many of the ``base`` unit each related unit is worth."""
    return _BY_BASE[base]


def are_the_same(unit: str, other: str) -> bool:
    """Return whether two units differ at most in letter case, other than in that which tells milli from mega."""
    return unit.casefold() == other.casefold() and {unit[:1], other[:1]} != {"m", "M"}
