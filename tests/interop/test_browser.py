"""An export's report, as a real browser sees it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from conftest import running, wait_until
from test_export import INSTRUCTION, NAME, OBJECT, exported  # noqa: F401
from websockets.sync.client import connect


def look_at(page, profile, question):
    """What a script that DevTools runs in the loaded page answers, and all that the page asked for."""
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update remote-debugging-port=0" + (
        " no-sandbox" if os.geteuid() == 0 else ""
    )
    command = [os.environ["PHY_CHROMIUM"], *(f"--{flag}" for flag in flags.split())]
    address, events = profile / "DevToolsActivePort", []
    with running([*command, f"--user-data-dir={profile}"], stderr=subprocess.DEVNULL):
        wait_until(lambda: address.exists() and len(address.read_text().split()) == 2)
        port, path = address.read_text().split()
        with connect(f"ws://127.0.0.1:{port}{path}", max_size=None, proxy=None) as socket:

            def until(is_wanted):
                while not (found := next(filter(is_wanted, events), None)):
                    events.append(json.loads(socket.recv(timeout=120)))
                return found

            def call(method, session=None, **params):
                number = len(events)
                socket.send(json.dumps({"id": number, "method": method, "params": params, **(session or {})}))
                return until(lambda event: event.get("id") == number)["result"]

            tab = call(
                "Target.attachToTarget", flatten=True, **call("Target.createTarget", url="about:blank")
            )
            for method in ["Page.enable", "Network.enable"]:
                call(method, tab)
            call("Page.setLifecycleEventsEnabled", tab, enabled=True)
            loader = call("Page.navigate", tab, url=page.as_uri())["loaderId"]
            until(
                lambda event: {"name": "load", "loaderId": loader}.items() <= event.get("params", {}).items()
            )
            answer = call("Runtime.evaluate", tab, expression=question, returnByValue=True)["result"]["value"]
    requests = (event for event in events if event.get("method") == "Network.requestWillBeSent")
    return answer, [event["params"]["request"]["url"] for event in requests]


QUESTION = """(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const active = all("script, iframe, [onerror], [srcdoc]").length;
  const script = document.createElement("script");
  script.textContent = "window.hasRun = true";
  document.head.append(script);
  return {
    active, runs_scripts: !!window.hasRun, title: document.title, text: document.body.innerText,
    labels: all("svg text").map((label) => label.textContent),
    pictures: all("img").map((picture) => picture.naturalWidth),
    charts: all("svg").filter((chart) => chart.getBBox().width > 100).map((chart) => chart.ariaLabel),
    bars: all("svg .bar").length,
  };
})()"""


def test_a_browser_shows_the_export_with_hostile_names_as_text(exported, tmp_path):  # noqa: F811
    folder, report = exported
    # Alone in a folder, as it would be after it was mailed.
    page = Path(shutil.copy(folder / "report.html", tmp_path))
    seen, requests = look_at(page, tmp_path / "profile", QUESTION)
    assert (seen["title"], seen["active"], seen["runs_scripts"]) == ("ph_rainbow", 0, False)
    for text in [NAME, INSTRUCTION, OBJECT, "succeeded", "replan_required"]:
        assert text in seen["text"]
    assert OBJECT in seen["labels"]
    assert len(seen["pictures"]) > 10 and set(seen["pictures"]) == {320}
    assert {"Timeline", "Map", "pH by the probe"} <= set(seen["charts"])
    assert seen["bars"] == len(report["actions"]) + 1
    assert [url for url in requests if not url.startswith("data:")] == [page.as_uri()]
