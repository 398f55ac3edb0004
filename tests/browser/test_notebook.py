"""`explore` in a real JupyterLab, and under `panel serve`."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import pytest
from playwright.sync_api import expect

from mlmoc_core import Settings, find_members
from tests.conftest import free_port

START = "from mlmoc_app import explore\nfrom mlmoc_core import read_stars\n"


@contextmanager
def running(module, *arguments, folder):
    """Gives the URL of a server, once it listens."""
    port = free_port()
    homes = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"), str(folder))
    call = [sys.executable, "-m", module, *(each.format(port=port) for each in arguments), f"--port={port}"]
    with subprocess.Popen(call, cwd=folder, env=os.environ | homes) as process:
        try:
            while process.poll() is None:
                with socket.socket() as knock:
                    if knock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_in_jupyterlab_a_slider_and_a_lasso_are_read_in_the_next_cell(open_page, cluster_file, stars, tmp_path):
    cells = [
        f"{START}view = explore(read_stars({str(cluster_file)!r}))\nview",
        "view.settings = view.settings.updated({'max_g_mag': 18})",
        'print("read", view.settings.max_g_mag, view.result.n_members, len(view.selected))',
        "view.settings = view.settings.updated({'max_g_mag': 15})\nview.selected = view.result.member_rows[:5]",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells], metadata=kernel)
    nbformat.write(notebook, tmp_path / "field.ipynb")
    token = secrets.token_hex()
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--IdentityProvider.token={token}"]
    # By itself JupyterLab asks other hosts for news, updates and extensions.
    offline = [
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]

    def run_cell(page, number):
        page.locator(".jp-Cell .cm-content").nth(number).click()
        page.keyboard.press("Control+Enter")

    def run_two_cells(page):
        """As Run All does, so that the second changes the view before the browser has drawn it."""
        expect(page.get_by_text("| Idle")).to_be_visible()
        run_cell(page, 0)
        run_cell(page, 1)

    with running("jupyterlab", *flags, *offline, folder=tmp_path) as url:
        ui = open_page(f"{url}/lab/tree/field.ipynb?token={token}", width=1800, height=1400, arrived=run_two_cells)
        expect(ui.entry("max_g_mag")).to_have_value("18")
        expect(ui.page.locator("#n-members")).to_have_text(f"{find_members(stars, Settings(max_g_mag=18)).n_members:,}")
        # A late echo of the box beside the slider would end a long drag short.
        landed = [ui.slide("max_g_mag", share, steps=25) for share in (0.5, 0.9, 0.5, 0.9)]
        assert landed == pytest.approx([16, 20.8, 16, 20.8], abs=0.11)
        limit = ui.slide("max_g_mag", 0.6)
        expected = find_members(stars, Settings(max_g_mag=limit)).n_members
        expect(ui.page.locator("#n-members")).to_have_text(f"{expected:,}")
        ui.drag("cmd", [(0.9, 9), (2, 9), (2, 12), (0.9, 12), (0.9, 9)])
        n_selected = ui.n_selected
        assert n_selected > 10
        run_cell(ui.page, 2)
        expect(ui.page.locator(".jp-OutputArea").nth(2)).to_have_text(f"read {limit} {expected} {n_selected}")

        run_cell(ui.page, 3)
        expect(ui.entry("max_g_mag")).to_have_value("15")
        expect(ui.page.locator("#n-selected")).to_have_text("5 selected, 5 of them members.")
        expect(ui.rows).to_have_count(5)
        members = ui.n_members
        ui.click_row()
        ui.press("r", "ArrowDown", "a")  # to JupyterLab, "r" would make the cell raw and "a" would add one
        expect(ui.page.locator("#n-members")).to_have_text(str(members - 1))
        expect(ui.page.locator(".jp-CodeCell")).to_have_count(len(cells))
        ui.page.close()  # before its server stops, or an autosave could fail


THREE_LINES = f"{START}explore(read_stars('cluster.csv')).servable()\n"
# The age comes and goes in the strip, so that some change is sure to arrive while the browser builds the views.
RESTLESS = f"""{START}import threading, time
view = explore(read_stars('cluster.csv'))
view.servable()

def flicker(state=view.state, sleep=time.sleep):
    for turn in range(300):
        state.later(lambda study=state.study if turn % 2 else None: setattr(state, 'fitted', study))
        sleep(0.02)

threading.Thread(target=flicker, daemon=True).start()
"""


@pytest.mark.parametrize("script", [THREE_LINES, RESTLESS], ids=["three lines", "changing as it loads"])
def test_panel_serves_a_script(open_page, cluster_file, stars, tmp_path, script):
    shutil.copy(cluster_file, tmp_path / "cluster.csv")
    (tmp_path / "field.py").write_text(script)
    flags = ["--address=127.0.0.1", "--allow-websocket-origin=127.0.0.1:{port}"]
    with running("panel", "serve", "field.py", *flags, folder=tmp_path) as url:
        ui = open_page(f"{url}/field")
        limit = ui.slide("max_g_mag", 0.6)
        expected = find_members(stars, Settings(max_g_mag=limit)).n_members
        expect(ui.page.locator("#n-members")).to_have_text(f"{expected:,}")
        status, views, table = (ui.page.locator(name).first.bounding_box() for name in (".status", ".views", ".stars"))
        assert status["y"] < views["y"] == table["y"]
        assert status["x"] == views["x"] < table["x"]
