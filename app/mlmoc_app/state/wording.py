"""The core names a setting as Python and the command line do. The page calls it what its control is called."""

import re

from mlmoc_core.pipeline.settings import declarations

# A name within a file's name is left alone. One with no underscore is an ordinary word, unless it is called a setting.
_NAME = re.compile(r"(?P<called>[Tt]he setting )?(?<![\w./=-])(?P<name>[a-z_]+)(?![\w=-]|\.\w)")


def in_the_pages_words(text: str) -> str:
    def labelled(found: re.Match[str]) -> str:
        declared = declarations().get(found["name"])
        return f"“{declared.label}”" if declared and (found["called"] or "_" in found["name"]) else found[0]

    return _NAME.sub(labelled, text)
