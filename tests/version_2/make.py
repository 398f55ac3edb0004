"""Write these fixtures into the current folder. It runs only with the code of commit abfcfd4; see README.md."""

from pathlib import Path

import inputs
import pandas as pd

import mlmoc_core as mlmoc
from mlmoc_app.cli.main import main

KNOWN = pd.DataFrame(
    [("Mock_1", 132.85, 11.81, 1.0, -10.97, -2.92, 1.15)],
    columns=["Name", "RA_ICRS", "DE_ICRS", "rt", "pmRA", "pmDE", "Plx"],
)


def make():
    KNOWN.to_csv("known.csv", index=False)
    inputs.field(0).to_csv("field.csv", index=False)
    inputs.first_part().to_parquet("region.parquet")

    removed = str(inputs.field(0).query("simulated_cluster == 1")["source_id"].iloc[0])
    flags = ["--catalogue", "known.csv", "--max-g-mag", "19.5", "--removed", removed, "--compare", "mlmoc"]
    assert main(["run", "field.csv", *flags, "--save", "analysis.mlmoc", "--summary", "summary.json"]) == 0

    assert main(["batch", "field.csv", "missing.csv", "--max-g-mag", "19.5", "--out", "batch", "--workers", "1"]) == 1
    mlmoc.mark_cluster("batch", "field", "doubtful", "=thin, “perhaps”")

    found = mlmoc.search_sky("region.parquet", "search", workers=1)
    marks = dict(zip(found.catalogue["cluster"], ("real", "false"), strict=True))
    for cluster, mark in marks.items():
        mlmoc.mark_cluster("search", cluster, mark, f"{mark} at first sight")
    for name in ("known.csv", "field.csv", "region.parquet"):
        Path(name).unlink()


if __name__ == "__main__":
    make()
