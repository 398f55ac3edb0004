"""Command-line flags for the settings, made from their declarations."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from mlmoc_app.cli.terminal import flag_for
from mlmoc_core import MlmocError, Settings
from mlmoc_core.methods.registry import METHODS
from mlmoc_core.pipeline.settings import PRESETS, declarations, own_settings, settings_from_bytes
from mlmoc_core.support.declarations import AUTOMATIC, Declaration


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    common = parser.add_argument_group("settings", "Flags override the settings file, which overrides the preset.")
    common.add_argument("--preset", choices=PRESETS, help="paper: ML-MOC, or HDBSCAN, just as worded")
    common.add_argument("--settings", type=Path, metavar="FILE.toml", help="settings, as the dashboard saves them")
    groups = {"": common}
    for name, declaration in declarations().items():
        owners = " or ".join(method.name for method in METHODS.values() if name in own_settings(method))
        if owners not in groups:
            groups[owners] = parser.add_argument_group(f"settings of the method {owners}")
        group, flag, text = groups[owners], flag_for(name), _help(declaration)
        if declaration.is_switch:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
        elif declaration.is_list:
            group.add_argument(flag, nargs="+", metavar="ID", help=declaration.help)
        elif declaration.is_text:
            group.add_argument(flag, metavar="TEXT", help=declaration.help)
        elif declaration.choices:
            automatic = [AUTOMATIC] if declaration.default is None else []
            group.add_argument(flag, choices=[*declaration.choices, *automatic], help=text)
        else:
            group.add_argument(flag, type=number, metavar="X", help=text)


def number(text: str) -> float | str:
    return text if text == AUTOMATIC else float(text)


def settings_from(args: argparse.Namespace, saved: Settings | None = None) -> Settings:
    """``saved`` are those of a saved analysis, which a preset replaces."""
    from mlmoc_core.io.files import read_file

    settings = Settings.preset(args.preset) if args.preset else saved or Settings()
    if args.settings:
        settings = settings_from_bytes(read_file(args.settings), args.settings.name, settings)
    settings = settings.updated({name: value for name in declarations() if (value := getattr(args, name)) is not None})
    if args.preset == "paper" and not settings.method_class.paper_settings:
        raise MlmocError(f"--preset paper has no effect here: the method {settings.method} follows no paper.")
    return settings


def checked_settings_from(args: argparse.Namespace, saved: Settings | None, also_for: Iterable[str] = ()) -> Settings:
    """As `settings_from`, but a setting is refused unless its method, or one of these others, will use it."""
    settings = settings_from(args, saved)
    given_to_others = {name for method in also_for for name in own_settings(METHODS[method])}
    for name, condition in settings.idle_settings().items():
        if getattr(args, name) is not None and name not in given_to_others:
            raise MlmocError(f"{flag_for(name)} has no effect here: the setting {name} applies only {condition}.")
    settings = settings.with_idle_kept_for(also_for)
    settings.check()
    return settings


def _help(declaration: Declaration) -> str:
    default = AUTOMATIC if declaration.default is None else str(declaration.default).lower()
    return f"{declaration.help} [{default}]".replace("%", "%%")
