"""Settings for Hypothesis, and the strategies that several tests share."""

from hypothesis import settings
from hypothesis import strategies as st

from mlmoc_core import Settings
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.methods.settings import Cuts
from mlmoc_core.pipeline.settings import PRESETS, declarations, own_settings


def seeded(max_examples):
    """The same examples on every run, however slow the machine."""
    return settings(max_examples=max_examples, derandomize=True, database=None, deadline=None)


def _values_of(name):
    declaration = declarations()[name]
    if declaration.is_list:
        # Added stars are even and removed ones odd, as no star may be both. One with no id goes by its position.
        numbers = st.integers(1, 2**61).map(lambda half: 2 * half + (name == "removed"))
        return st.lists(numbers | numbers.map(lambda number: f"{number % 360:.7f} +2.5000000"), max_size=3)
    if declaration.is_text:
        return st.text("ab ;&=#+%-`'\"é", max_size=12)
    if declaration.bounds:
        values = (st.integers if declaration.whole else st.floats)(*declaration.bounds)
    else:
        values = st.sampled_from(declaration.choices or (True, False))
    return values | st.none() if declaration.default is None else values


@st.composite
def any_settings(draw):
    """Settings as a user leaves them who tries one method after another, so that values are kept aside."""
    chosen = Settings.preset(draw(st.sampled_from(PRESETS)))
    for method in draw(st.lists(st.sampled_from(list(METHODS)), min_size=1, max_size=3)):
        chosen = chosen.updated({"method": method})
        own = [*own_settings(METHODS[method]), *Cuts.declarations()]
        for name in draw(st.lists(st.sampled_from(own) | st.sampled_from(list(declarations())), max_size=6)):
            if name not in chosen.idle_settings():
                chosen = chosen.updated({name: draw(_values_of(name))})
    return chosen
