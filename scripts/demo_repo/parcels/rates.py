"""What one parcel costs."""

import math
from dataclasses import dataclass

FIRST_KILO = {"local": 450, "national": 690, "abroad": 1400}
FURTHER_KILO = {"local": 60, "national": 110, "abroad": 380}
CUBIC_CM_PER_KILO = 5000


@dataclass(frozen=True)
class Parcel:
    grams: int
    cubic_cm: int
    zone: str


def billed_kilos(parcel: Parcel) -> int:
    """A light, bulky parcel is billed by the room that it takes."""
    return max(1, math.ceil(parcel.grams / 1000), math.ceil(parcel.cubic_cm / CUBIC_CM_PER_KILO))


def price(parcel: Parcel) -> int:
    return FIRST_KILO[parcel.zone] + (billed_kilos(parcel) - 1) * FURTHER_KILO[parcel.zone]
