from parcels.orders import discount_percent, total
from parcels.rates import Parcel

LETTER = Parcel(20, 100, "local")


def test_a_small_order_pays_in_full() -> None:
    assert total([LETTER] * 4) == 1800


def test_a_large_order_gets_the_best_discount() -> None:
    assert discount_percent(80) == 15


def test_each_discount_starts_at_its_threshold() -> None:
    assert [discount_percent(count) for count in (4, 5, 19, 20, 49, 50)] == [0, 4, 4, 10, 10, 15]


def test_twenty_letters_get_a_tenth_off() -> None:
    assert total([LETTER] * 20) == 8100
