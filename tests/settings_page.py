"""Write the manual's tables of settings and of measured keys from their declarations: python -m tests.settings_page"""

import re
from pathlib import Path

from mlmoc_core.analysis.quantities.registry import QUANTITIES
from mlmoc_core.detection.settings import Search
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.methods.settings import Cuts, LimitSettings
from mlmoc_core.pipeline.groups import Diagram, Edits, KnownMotion, Population, Views
from mlmoc_core.pipeline.settings import declarations, own_settings
from mlmoc_core.support.declarations import as_text

PATH = Path(__file__).parents[1] / "docs" / "settings.md"
FORMATS_PATH = PATH.with_name("formats.md")
COMMON = {
    "Method": ["method"],
    "Where to look": Search.declarations(),
    "Limits": LimitSettings.declarations(),
    "Cuts": Cuts.declarations(),
    "Hand edits": Edits.declarations(),
    "Measuring and drawing": Diagram.declarations(),
    "The isochrone fit": Population.declarations(),
    "The orbit": KnownMotion.declarations(),
    "Other columns": Views.declarations(),
}
HEAD = """# Settings

A setting is any choice that can change a result. The defaults suit most fields, so change one only for a reason. Each
name works in Python, in a [settings file](formats.md#settings), in a table of targets and, with dashes, as a flag:

| Where | How |
|---|---|
| Command line | `--max-g-mag 18`; for true or false, `--use-photometry` or `--no-use-photometry` |
| Python | `Settings(max_g_mag=18)` |
| Settings file | `max_g_mag = 18` |

Flags override the file, which overrides the preset: `default`, or `paper` for a method just as its paper words it.

`auto` lets mlmoc choose. For a cut or a place to look it means none, unless the method has
[a cut of its own](ml-moc.md#its-default-cuts). The summary's `chosen` has the values that were used.

A cut or a limit applies to every method. A setting that the chosen method cannot use is refused by name, so that none
is ignored in silence. When you change the method, the old one's settings are kept aside, and come back with it.
"""


def page():
    lines = [HEAD]
    for title, names in (COMMON | {f"With {each.label}": own_settings(each) for each in METHODS.values()}).items():
        lines += [f"## {title}\n", "| Name | Default | Allowed | Meaning |", "|---|---|---|---|"]
        for name in names:
            about = declarations()[name]
            allowed = "{:g} to {:g} {}".format(*about.bounds, about.unit) if about.bounds else ", ".join(about.choices)
            lines.append(f"| `{name}` | {as_text(about.default).lower()} | {allowed.strip()} | {about.help} |")
        lines.append("")
    return "\n".join(lines)


def formats_page():
    """docs/formats.md as it is, but for its table of measured keys."""
    lines = ["| Key | Quantity | Unit | With it |", "|---|---|---|---|"]
    for key, quantity in QUANTITIES.items():
        others = ", ".join(f"`{other}`" for other in quantity.summary_items(None) if other != key)
        lines.append(f"| `{key}` | {quantity.label} | {quantity.unit.replace('%', 'fraction')} | {others} |")
    text = FORMATS_PATH.read_text(encoding="utf-8")
    return re.sub(r"^\| Key \|.*\n(\|.*\n)*", lambda _: "\n".join(lines) + "\n", text, flags=re.MULTILINE)


if __name__ == "__main__":
    FORMATS_PATH.write_text(formats_page(), encoding="utf-8")
    PATH.write_text(page(), encoding="utf-8")
