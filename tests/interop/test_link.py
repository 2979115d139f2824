"""The Python package's link, against a stand-in for the watchdog."""

import json
import signal
import socket
import sys
import threading
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "console/python/src"))
from phy_console import link  # noqa: E402

ROBOT = {"reply": "robot", "id": "arm", "driver": "none", "is_simulated": True, "spaces": []}


def test_an_interrupted_request_ends_the_link_so_that_its_reply_answers_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(link, "sockets", lambda _: ["socket"])
    heard = []

    def interrupt_the_first_action(server):
        with server.accept()[0] as client, client.makefile("rb") as requests:
            requests.readline()
            client.sendall(json.dumps(ROBOT).encode() + b"\n")
            requests.readline()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            heard.append(requests.readline())

    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with socket.create_server("socket", family=socket.AF_UNIX) as server:
        watchdog = threading.Thread(target=interrupt_the_first_action, args=[server], daemon=True)
        watchdog.start()
        with link.Link(tmp_path) as robot:
            with pytest.raises(KeyboardInterrupt):
                robot.act([[0.0]])
            signal.signal(signal.SIGUSR1, usual)
            with pytest.raises(link.LinkError, match="closed"):
                robot.observe()
            watchdog.join()
    assert heard == [b""]
