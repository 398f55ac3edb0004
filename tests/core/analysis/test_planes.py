import numpy as np
import pytest

from mlmoc_core import Settings, Study, find_members
from mlmoc_core.analysis.planes import DiagramAxes, astrometric_axes, framing
from tests.conftest import simulated_and


@simulated_and("m67_wide.csv", "hyades.csv")
@pytest.mark.parametrize("method", ["error-aware", "hdbscan"])
def test_the_frame_holds_every_member_and_the_histogram_their_peak(any_field, method):
    result = find_members(any_field, Settings(method=method))
    result = find_members(any_field, result.moving([np.nanargmax(any_field["pmra"])], True))
    axes = astrometric_axes(any_field) | DiagramAxes.of(Study(result)).axes(any_field)
    spans = framing(result, axes)
    counts, _ = np.histogram(any_field["parallax"][result.member_rows], 20, spans.pop("parallax"))
    assert counts.sum() > 0.85 * result.n_members
    assert counts.max() < 0.45 * result.n_members
    for name, span in spans.items():
        values = axes[name].values[result.member_rows]
        assert not ((values <= span.low) | (values >= span.high)).any(), name
