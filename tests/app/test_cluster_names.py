import pandas as pd

from mlmoc_app.cli.main import main
from mlmoc_core import SimulatedCluster, simulate_field
from tests.simulated import catalogue


def test_the_terminal_and_the_table_of_all_clusters_have_names_and_types(tmp_path, capsys):
    stars = simulate_field([SimulatedCluster(300), SimulatedCluster(150, 2.0, 4.0, 0.6)], n_field_stars=1500, seed=1)
    stars.table.to_csv(field := tmp_path / "field.csv", index=False)
    published = catalogue(stars).assign(Type=["m", "g"])
    published.loc[1, "RA_ICRS":"Plx"] = stars.centre.ra_deg, stars.centre.dec_deg, 1.0, 2.0, 4.0, 0.6
    published.to_csv(clusters := tmp_path / "clusters.csv", index=False)
    assert main(["run", str(field), "--catalogue", str(clusters), "--all-clusters", str(tmp_path / "all.csv")]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("Mock 1 (moving group) in field.csv: Cluster found")
    assert "; Mock 2 (globular cluster)" in printed
    assert set(pd.read_csv(tmp_path / "all.csv")["cluster_name"]) == {"Mock 1", "Mock 2"}
