from parcels.rates import Parcel, billed_kilos, price


def test_a_letter_is_billed_as_one_kilo() -> None:
    assert price(Parcel(20, 100, "local")) == 450


def test_a_started_kilo_counts_in_full() -> None:
    assert price(Parcel(2001, 100, "national")) == 690 + 2 * 110


def test_a_bulky_parcel_is_billed_by_volume() -> None:
    assert billed_kilos(Parcel(500, 30_000, "abroad")) == 6
