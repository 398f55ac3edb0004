import numpy as np
import pytest

from mlmoc_core import Settings, Study, find_members
from mlmoc_core.analysis.planes import DiagramAxes, astrometric_axes, framing
from tests.conftest import simulated_and


@simulated_and("m67_wide.csv", "hyades.csv")
@pytest.mark.parametrize("method", ["error-aware", "hdbscan"])
def test_the_frame_holds_every_member(any_field, method):
    result = find_members(any_field, Settings(method=method))
    result = find_members(any_field, result.moving([np.nanargmax(any_field["pmra"])], True))
    axes = astrometric_axes(any_field) | DiagramAxes.of(Study(result)).axes(any_field)
    for name, span in framing(result, axes).items():
        values = axes[name].values[result.member_rows]
        assert not ((values <= span.low) | (values >= span.high)).any(), name
