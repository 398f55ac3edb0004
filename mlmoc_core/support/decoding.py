"""Decode the bytes of a text file."""

from mlmoc_core.support.errors import MlmocError


def decoded(data: bytes) -> str:
    """Decode UTF-8, with or without a byte-order mark. Other encodings are refused, as a guess could garble names."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise MlmocError(
            f"Its text is not UTF-8 (line {line:,}), but perhaps UTF-16 or a Windows encoding. Save it as UTF-8."
        ) from None
