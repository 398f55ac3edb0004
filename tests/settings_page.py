"""Write docs/settings.md from the declarations: python -m tests.settings_page"""

from pathlib import Path

from mlmoc_core import Settings
from mlmoc_core.support.declarations import as_text

PATH = Path(__file__).parents[1] / "docs" / "settings.md"
TITLES = {
    "choice": "Method",
    "search": "Where to look",
    "windows": "Windows and limits",
    "thresholds": "Thresholds",
    "cuts": "ML-MOC's cuts",
    "mlmoc": "ML-MOC",
    "features": "HDBSCAN's input",
    "hdbscan": "HDBSCAN",
    "edits": "Hand edits",
    "diagram": "Measuring and drawing",
}
HEAD = """# Settings

Each name works in Python, in a settings file, in a table of targets and, with dashes, as a flag: `max_g_mag` is
`--max-g-mag`. Flags override the file, which overrides the preset. `auto` lets mlmoc choose; for a cut or a place to
look, it means none. The summary's `chosen` has the values that were used.
"""


def page():
    lines = [HEAD]
    for key, group in sorted(vars(Settings()).items(), key=lambda item: list(TITLES).index(item[0])):
        lines += [f"## {TITLES[key]}\n", "| Name | Default | Allowed | |", "|---|---|---|---|"]
        for name, about in group.declarations().items():
            allowed = "{:g} to {:g} {}".format(*about.bounds, about.unit) if about.bounds else ", ".join(about.choices)
            lines.append(f"| `{name}` | {as_text(about.default).lower()} | {allowed.strip()} | {about.help} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
