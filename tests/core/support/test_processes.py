import os

import pytest

from mlmoc_core import MlmocError
from mlmoc_core.support.processes import run_apart


def test_one_job_after_another_goes_to_the_same_helper():
    helpers = {run_apart(os.getpid) for _ in range(6)}
    assert len(helpers) == 1
    assert os.getpid() not in helpers


def test_a_helper_that_dies_is_replaced():
    with pytest.raises(MlmocError, match="more memory"):
        run_apart(os._exit, 1)
    assert run_apart(abs, -2) == 2
