"""What a page must show, worked out from its address alone by the Python interface."""

from functools import cache
from urllib.parse import parse_qsl

from mlmoc_app.state.link import columns_in, joins_in, read_link
from mlmoc_core import Pipeline, open_search
from mlmoc_core.io.files import stars_from_bytes
from mlmoc_core.io.joins.joining import join_bytes
from mlmoc_core.support.digests import content_digest


class Truth:
    """For a server on the search in this folder, to which these files may be uploaded."""

    def __init__(self, folder, files):
        self._search = open_search(folder)
        self.clusters = self._search.catalogue["cluster"].tolist()
        self._files = {content_digest(data): data for data in files}
        self._pipeline = cache(self._new_pipeline)

    def result(self, link):
        """The `Result` that a link names; None for a link to the map."""
        if "map" in dict(parse_qsl(link, keep_blank_values=True)):
            return None
        origin, settings = read_link(link)
        columns = tuple(columns_in(origin).items())
        joins = tuple(each.content for each in joins_in(origin) or ())
        return self._pipeline(origin.get("entry"), origin.get("content"), columns, joins).run(settings)

    def _new_pipeline(self, cluster, content, columns, joins):
        stars = (
            self._search.field(cluster)[0] if cluster else stars_from_bytes(self._files[content], "file", dict(columns))
        )
        for each in joins:
            stars = join_bytes(stars, self._files[each], "table")
        return Pipeline(stars)

    def marks(self):
        """The mark and the remark of each cluster that has either, as the folder has them now."""
        marks = self._search.catalogue.set_index("cluster")[["mark", "remark"]].dropna(how="all").fillna("")
        return {cluster: (mark, remark) for cluster, mark, remark in marks.itertuples()}
