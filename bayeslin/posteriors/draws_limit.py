"""The most draws that a fit may hold."""

from typing import Any

from bayeslin.errors import InputError, is_number

MAX_DRAWN = 500_000_000  # chains * draws * columns: 4 GB


def require_room_for_draws(columns: int, chains: Any, draws: Any) -> None:
    if is_number(chains) and is_number(draws) and chains * draws * columns > MAX_DRAWN:
        raise InputError(
            f"{chains:,} chains of {draws:,} draws of {columns:,} columns pass the limit of "
            f"{MAX_DRAWN:,} numbers. Ask for fewer draws=, or use method='map' or "
            "method='conjugate', whose summaries need none."
        )
