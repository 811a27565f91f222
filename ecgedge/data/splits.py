"""Which patients are for training, for validation and for the final score."""

import zlib

from ecgedge.data.record import Split

# The inter-patient split of de Chazal et al. Record 201 of DS1 is left out: it is the patient of 202.
# The paced records are in neither half.
_DS1 = {101, 106, 108, 109, 112, 114, 115, 116, 118, 119, 122, 124, 203, 205, 207, 208, 209, 215, 220, 223, 230}
_DS1_VALIDATION = {114, 116, 220, 223}
_DS2 = {100, 103, 105, 111, 113, 117, 121, 123, 200, 202, 210, 212, 213, 214, 219, 221, 222, 228, 231, 232, 233, 234}
PACED: dict[str, Split] = {"102": "test", "104": "train", "107": "test", "217": "train"}
_VFDB_TEST, _VFDB_VALIDATION = {"421", "424", "602", "614"}, {"423", "429", "615"}


def vfdb_split(name: str) -> Split:
    return "test" if name in _VFDB_TEST else "validation" if name in _VFDB_VALIDATION else "train"


def mitdb_split(name: str) -> Split | None:
    number = int(name) if name.isdigit() else 0
    if number in _DS2:
        return "test"
    if number in _DS1:
        return "validation" if number in _DS1_VALIDATION else "train"
    return None


def hashed_split(name: str, test_one_in: int, validation_one_in: int) -> Split:
    """For corpora with one record a patient, or with no patient ids."""
    number = zlib.crc32(name.encode())
    if number % test_one_in == 0:
        return "test"
    return "validation" if number % validation_one_in == 1 else "train"


def ptbxl_split(fold: int, patient_id: int) -> Split:
    if fold == 10 and patient_id % 2 == 0:
        return "test"
    return "validation" if fold == 9 else "train"
