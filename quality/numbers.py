"""A count is a whole number or, for sums and metrics, a decimal. Neither is ever rounded."""

from decimal import Context, Decimal, InvalidOperation

Number = int | Decimal
WIDE = Context(prec=80)  # Python keeps 28 digits unless told, and Hive has 38


def exact(value: Number | str) -> Number:
    number = Decimal(value)
    return int(number) if number == int(number) else number.normalize(WIDE)


def measured(value: object) -> Number | None:
    """What a warehouse gave, if it is a number. Through `str`, the double 0.0031 keeps just those digits."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return exact(number) if number.is_finite() and abs(number.adjusted()) < 400 else None


def minus(first: Number, second: Number) -> Number:
    return exact(WIDE.subtract(first, second))
