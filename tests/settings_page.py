"""Write docs/settings.md from the declarations: python -m tests.settings_page"""

from pathlib import Path

from mlmoc_core.methods.registry import METHODS
from mlmoc_core.methods.settings import Cuts, LimitSettings
from mlmoc_core.pipeline.groups import Diagram, Edits
from mlmoc_core.pipeline.settings import declarations, own_settings
from mlmoc_core.search.settings import Search
from mlmoc_core.support.declarations import as_text

PATH = Path(__file__).parents[1] / "docs" / "settings.md"
COMMON = {
    "Method": ["method"],
    "Where to look": Search.declarations(),
    "Limits": LimitSettings.declarations(),
    "Cuts": Cuts.declarations(),
    "Hand edits": Edits.declarations(),
    "Measuring and drawing": Diagram.declarations(),
}
HEAD = """# Settings

Each name works in Python, in a settings file, in a table of targets and, with dashes, as a flag: `max_g_mag` is
`--max-g-mag`. Flags override the file, which overrides the preset. `auto` lets mlmoc choose; for a cut or a place to
look, it means none, unless the method has a cut of its own. The summary's `chosen` has the values that were used.

A cut or a limit applies to every method. A setting that the chosen method cannot use is refused by name. When you
change the method, the old one's settings are kept aside, and come back with it.
"""


def page():
    lines = [HEAD]
    for title, names in (COMMON | {f"With {each.label}": own_settings(each) for each in METHODS.values()}).items():
        lines += [f"## {title}\n", "| Name | Default | Allowed | |", "|---|---|---|---|"]
        for name in names:
            about = declarations()[name]
            allowed = "{:g} to {:g} {}".format(*about.bounds, about.unit) if about.bounds else ", ".join(about.choices)
            lines.append(f"| `{name}` | {as_text(about.default).lower()} | {allowed.strip()} | {about.help} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
