"""Labels for an ECG from the same patient's nearest echocardiogram."""

from collections import defaultdict
from datetime import date
from pathlib import Path

from ecgedge.data.diagnoses import ECHO_LVH, LVEF_CLASSES
from ecgedge.data.sheet import Row, Sheet
from ecgedge.errors import InputError

ECHO_NAME = "echo.csv"
_WITHIN_DAYS = {"lvef": 14, "lv_mass_index": 45}
_PLAUSIBLE = {"lvef": (5, 95), "lv_mass_index": (20, 400)}
_LVEF_FLOORS = (50, 40, 30)
_LVH_ABOVE_G_M2 = {"female": 95, "male": 115}
_ALIASES = (
    dict.fromkeys(("ef", "lv_ef", "ejection_fraction", "lvef_percent"), "lvef")
    | dict.fromkeys(("lvmi", "lvmi_g_m2", "lv_mass_index_g_m2"), "lv_mass_index")
    | {"echo_date": "date"}
)


class Echoes:
    def __init__(self, path: Path) -> None:
        sheet = Sheet(path, ("patient", "date"), _ALIASES)
        self._values: defaultdict[tuple[str, str], list[tuple[date, float]]] = defaultdict(list)
        for row in sheet.rows:
            for name in _WITHIN_DAYS:
                if (value := _value(sheet, row, name)) is not None:
                    if (day := sheet.date(row)) is None:
                        raise sheet.error(row, "its date is empty.")
                    self._values[row.cells["patient"], name].append((day, value))
        measured = {name for _, name in self._values}
        if not measured:
            raise InputError(f"{path} needs a column lvef or lv_mass_index, with numbers.")
        self.labels = [*LVEF_CLASSES * ("lvef" in measured), *[ECHO_LVH] * ("lv_mass_index" in measured)]

    def findings(self, patient: str, day: date, sex: str | None) -> dict[str, bool]:
        """Nothing is known of a measurement with no echo near enough."""
        found: dict[str, bool] = {}
        if (lvef := self._nearest(patient, "lvef", day)) is not None:
            grade = sum(lvef < floor for floor in _LVEF_FLOORS)
            found |= {label: index == grade for index, label in enumerate(LVEF_CLASSES)}
        if (mass_g_m2 := self._nearest(patient, "lv_mass_index", day)) is not None:
            verdicts = {mass_g_m2 > limit for each, limit in _LVH_ABOVE_G_M2.items() if sex in (each, None)}
            if len(verdicts) == 1:
                found[ECHO_LVH] = verdicts.pop()
        return found

    def _nearest(self, patient: str, name: str, day: date) -> float | None:
        """The earlier of two that are equally near."""
        near = [(abs((when - day).days), when, value) for when, value in self._values.get((patient, name), ())]
        return min(near)[2] if near and min(near)[0] <= _WITHIN_DAYS[name] else None


def _value(sheet: Sheet, row: Row, name: str) -> float | None:
    if (value := sheet.number(row, name)) is None:
        return None
    if name == "lvef" and value < 1:
        value = round(100 * value, 6)
    lowest, highest = _PLAUSIBLE[name]
    if not lowest <= value <= highest:
        raise sheet.error(row, f"its {name} is not from {lowest} to {highest}. Leave an unknown value empty.")
    return value
