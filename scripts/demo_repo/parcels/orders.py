"""What several parcels cost together."""

from parcels.rates import Parcel, price

# From so many parcels on, so many percent off.
DISCOUNTS = [(50, 15), (20, 10), (5, 4)]


def discount_percent(count: int) -> int:
    for least, percent in DISCOUNTS:
        if count > least:
            return percent
    return 0


def total(parcels: list[Parcel]) -> int:
    gross = sum(price(parcel) for parcel in parcels)
    return gross - gross * discount_percent(len(parcels)) // 100
