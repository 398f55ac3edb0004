"""Command-line flags for the settings, made from their declarations."""

import argparse
from pathlib import Path

from mlmoc_core.support.declarations import AUTOMATIC, Declaration
from mlmoc_core.pipeline.settings import DECLARATIONS, PRESETS, Settings
from mlmoc_core.io.files import read_file, settings_from_bytes


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "Flags override the settings file, which overrides the preset.")
    group.add_argument("--preset", choices=PRESETS, help="paper: ML-MOC, or HDBSCAN, just as worded")
    group.add_argument("--settings", type=Path, metavar="FILE.toml", help="settings, as the dashboard saves them")
    for name, declaration in DECLARATIONS.items():
        flag, text = f"--{name.replace('_', '-')}", _help(declaration)
        if isinstance(declaration.default, bool):
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
        elif isinstance(declaration.default, tuple):
            group.add_argument(flag, nargs="+", metavar="ID", help=declaration.help)
        elif declaration.choices:
            group.add_argument(
                flag, choices=[*declaration.choices, *[AUTOMATIC] * (declaration.default is None)], help=text
            )
        else:
            group.add_argument(flag, type=number, metavar="X", help=text)


def number(text: str) -> float | str:
    return text if text == AUTOMATIC else float(text)


def settings_from(args: argparse.Namespace, saved: Settings | None = None) -> Settings:
    """``saved`` are those of a saved analysis, which a preset replaces."""
    settings = Settings.preset(args.preset) if args.preset else saved or Settings()
    if args.settings:
        settings = settings_from_bytes(read_file(args.settings), args.settings.name, settings)
    return settings.updated({name: value for name in DECLARATIONS if (value := getattr(args, name)) is not None})


def _help(declaration: Declaration) -> str:
    default = AUTOMATIC if declaration.default is None else str(declaration.default).lower()
    return f"{declaration.help} [{default}]".replace("%", "%%")
