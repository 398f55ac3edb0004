import numpy as np

from mlmoc_core import Tier
from mlmoc_core.pipeline.tiers import Levels, assign_tiers

PAPER = Levels(member=0.6, moderate=0.2, secure=0.8)


def test_stage_3_as_the_paper_words_it():
    stars = [
        (0.80, 1.0, Tier.HIGH),
        (0.95, 1.2, Tier.HIGH),
        (0.60, 5.0, Tier.HIGH),  # the secure range does not bind a high probability
        (0.59, 1.2, Tier.MODERATE),
        (0.20, 1.0, Tier.MODERATE),
        (0.59, 1.3, Tier.FIELD),
        (0.19, 1.1, Tier.FIELD),
    ]
    probability, parallax, tiers = map(np.array, zip(*stars, strict=True))
    assert assign_tiers(probability, parallax, PAPER).tolist() == tiers.tolist()


def test_without_secure_stars_none_is_moderate():
    assert assign_tiers(np.array([0.7, 0.5]), np.ones(2), PAPER).tolist() == [Tier.HIGH, Tier.FIELD]
