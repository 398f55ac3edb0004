"""Give an opened field the joined tables that a link names, from those that it has and from uploads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mlmoc_app.state.field import Field
from mlmoc_app.state.link import LinkedJoin, joins_in, with_joins_in
from mlmoc_app.state.upload import Upload
from mlmoc_core import Join, MlmocError, Pipeline
from mlmoc_core.io.joins.attaching import attached
from mlmoc_core.io.joins.joining import join_bytes, with_join_columns


def joins_of(opened: Field) -> list[LinkedJoin]:
    """Say how a link would name each of a field's joins."""
    return joins_in(opened.origin) or list(map(LinkedJoin.of, opened.stars.joins))


def matched_already(opened: Field, wanted: LinkedJoin) -> Join | None:
    """Give the one of a field's joins that serves as this one, once its choice of columns is applied."""
    for had, join in zip(joins_of(opened), opened.stars.joins, strict=True):
        is_same_match = (had.content, had.radius_arcsec) == (wanted.content, wanted.radius_arcsec)
        if is_same_match and had.columns.keys() <= wanted.columns.keys():
            return join
    return None


def rejoined(opened: Field, wanted: Sequence[LinkedJoin], files: Mapping[str, Upload | None]) -> Field:
    """Give the field with these joins in place of its own. ``files`` has the uploads at hand, by their content."""
    origin, stars, uploads = with_joins_in(opened.origin, wanted), opened.stars.unjoined, dict(opened.uploads)
    if wanted == joins_of(opened):
        return replace(opened, origin=origin)
    for number, each in enumerate(wanted):
        if join := matched_already(opened, each):
            stars = attached(stars, join)
        elif upload := files.get(each.content):
            stars = join_bytes(stars, upload.data, each.name, radius_arcsec=each.radius_arcsec)
            uploads[upload.ticket] = upload.content
            if not stars.joins[-1].n_stars:
                raise MlmocError(stars.joins[-1].describe())
        else:
            raise MlmocError(f"That needs the table {each.name}, which this browser does not hold. Drop it here.")
        stars = with_join_columns(stars, number, each.columns) if each.columns else stars
    return replace(opened, pipeline=Pipeline(stars, use_processes=True), origin=origin, uploads=uploads)
