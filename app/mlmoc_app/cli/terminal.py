"""What the commands share: printing, and refusing flags that would have no effect."""

import argparse
import os
import sys
from collections.abc import Iterable

from mlmoc_core import MlmocError, Progress


def say(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print("\n".join(lines).encode(encoding, errors="replace").decode(encoding), flush=True)
    except BrokenPipeError:  # a reader such as `head` has had enough, but the files must still be written
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def report(progress: Progress) -> None:
    print(progress.text, file=sys.stderr)


def flag_for(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def refuse_given(args: argparse.Namespace, names: Iterable[str], condition: str) -> None:
    """Raise if any of these flags was typed. ``condition`` says when it would have an effect."""
    for name in names:
        if getattr(args, name) not in (None, []):
            raise MlmocError(f"{flag_for(name)} has no effect here: it applies only {condition}.")
