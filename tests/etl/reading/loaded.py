"""Read a whole file into one comparable result."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from plantroom.etl.reading.batch import ReadOptions
from plantroom.etl.reading.sources import open_source


@dataclass
class Loaded:
    source: object
    batches: list

    @property
    def headers(self):
        return list(self.source.headers)

    @property
    def rows(self):
        """Values with labels as text and None for missing."""
        return [
            [
                None if np.isnan(v) else batch.terms[v] if i in self.source.text_columns else v
                for i, v in enumerate(row)
            ]
            for batch in self.batches
            for row in batch.values.tolist()
        ]

    @property
    def times(self):
        return [t for b in self.batches for t in b.times.astype("datetime64[us]").astype(datetime)]

    @property
    def lines(self):
        return [line for batch in self.batches for line in batch.lines.tolist()]

    @property
    def rejects(self):
        return [reject for batch in self.batches for reject in batch.rejects]

    @property
    def not_data(self):
        return sum(batch.not_data for batch in self.batches)

    @property
    def line_count(self):
        return len(self.lines) + len(self.rejects) + self.not_data

    @property
    def notices(self):
        return " ".join(self.source.notices)


def load(path, kind="chiller", **options):
    source = open_source(path, ReadOptions(kind, **options))
    return Loaded(source, list(source.batches()))
