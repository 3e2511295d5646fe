"""The settings that methods share."""

from typing import Any, NamedTuple

from bayeslin.errors import fraction, whole


class Run(NamedTuple):
    """What every method is given besides the model and its own options."""

    seed: int
    progress: bool | None


class Sampling(NamedTuple):
    """The size of a sampler's run."""

    draws: int
    chains: int
    warmup: int
    target_accept: float

    @classmethod
    def checked(cls, draws: Any, chains: Any, warmup: Any = 0, accept: Any = 0.8) -> Sampling:
        return cls(
            whole("draws", draws, 4),
            whole("chains", chains),
            whole("warmup", warmup, 0),
            fraction("target_accept", accept),
        )
