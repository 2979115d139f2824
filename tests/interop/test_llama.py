"""A real llama.cpp server with a real, tiny model. It proves the wire formats, not planning."""

import contextlib
import json
import os
import re
import sqlite3
import subprocess
import urllib.request
from pathlib import Path

import pytest
from conftest import Lab, free_port, running, wait_until
from test_mcp import scripted_model

KEY = "sk-interop-5c1d7e0a9b"
GOALS_ONLY = "[providers.llamacpp]\ntools = false\nreply_tokens = 200\n"

# Each with the goals that it means, as a verdict shows them. Written by a model before any was tried.
INSTRUCTIONS = [
    ("Please go and have a look at shelf_a.", "shelf_a inspected"),
    ("I wonder what we keep on shelf_c. Find out.", "shelf_c inspected"),
    ("Examine the island.", "island inspected"),
    ("Could someone check shelf_b for me?", "shelf_b inspected"),
    ("Walk the dog over to x 1, y -2.", "dog at (1, -2)"),
    ("The humanoid should stand at x 1.5, y 1.5.", "humanoid at (1.5, 1.5)"),
    ("dog: head for the point (-2, 1.5)", "dog at (-2, 1.5)"),
    ("Get the four-legged robot to position x=0, y=2.", "dog at (0, 2)"),
    ("Make tube_1 pH 4.", "tube_1 at pH 4 ± 0.15"),
    ("I need a pH of 9.5 in tube_3.", "tube_3 at pH 9.5 ± 0.15"),
    ("Prepare tube_5 so that its pH is 6.", "tube_5 at pH 6 ± 0.15"),
    ("Turn the second tube neutral.", "tube_2 at pH 7 ± 0.15"),
    ("The arms should hold the probe.", "probe held by arms"),
    ("Let arms grab the pipette.", "pipette held by arms"),
    ("Hand the water to the humanoid.", "water held by humanoid"),
    ("Set the water down on the island.", "water on island"),
    ("I want the saline on the bench.", "saline on bench"),
    ("Move the saline bottle over to shelf_b.", "saline on shelf_b"),
    ("去看看 shelf_b 上有什么", "shelf_b inspected"),
    ("Schick den dog nach x 1, y -1.", "dog at (1, -1)"),
]


@contextlib.contextmanager
def llama(*options):
    port = free_port()
    command = [
        os.environ["PHY_LLAMA_SERVER"],
        "-m",
        os.environ["PHY_GGUF"],
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += [
        "-c",
        "8192",
        "-t",
        "1",
        "-np",
        "1",
        "--jinja",
        "--offline",
        "--api-key",
        KEY,
        "--temp",
        "0",
        *options,
    ]

    def is_ready():
        with contextlib.suppress(OSError):
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{port}/health"
            )

    with running(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_until(is_ready)
        yield {"LLAMACPP_BASE_URL": f"http://127.0.0.1:{port}/v1", "LLAMACPP_API_KEY": KEY}


@pytest.fixture(scope="module")
def server():
    with llama() as variables:
        yield variables


def exchanges(lab):
    with contextlib.closing(sqlite3.connect(lab.home / "ws/journal.sqlite")) as journal:
        rows = journal.execute("SELECT entry FROM conversations WHERE name = 'exchanges'")
        return [json.loads(entry) for (entry,) in rows]


def test_free_words_go_through_goals_critic_gate_and_simulator_to_a_verdict(lab, server):
    ran = lab.ask("llamacpp/smol", GOALS_ONLY, "Have the humanoid go to x 1, y 1.", **server)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert re.search(r"llamacpp/smol · goals · \d+ tokens in, \d+ out", ran.stdout)
    assert "judging: humanoid at (1, 1)" in ran.stdout and "success: 1 of 1" in ran.stdout
    x, y, _ = json.loads(lab.run("status", "--json").stdout)["robots"][1]["pose"]
    assert abs(x - 1) < 0.1 and abs(y - 1) < 0.1
    assert not any(
        KEY.encode() in file.read_bytes() for file in (lab.home / "ws").rglob("*") if file.is_file()
    )


def test_a_real_bad_key_and_a_real_full_context_are_told_apart(lab, server):
    wrong = lab.ask(
        "llamacpp/smol", "", "Examine it.", **{**server, "LLAMACPP_API_KEY": "sk-not-the-right-one"}
    )
    assert wrong.returncode == 1 and "the key was refused; check LLAMACPP_API_KEY" in wrong.stdout
    long = lab.ask("llamacpp/smol", "", "Examine " + "7 " * 6000, **server)
    assert long.returncode == 1 and "the context is full" in long.stdout


def test_tool_calls_stream_and_their_results_go_back_in_both_formats(tmp_path):
    # The model's own template drops the tools. This one keeps one, and only the start of each message.
    with llama("--chat-template-file", str(Path(__file__).with_name("one_tool.jinja"))) as variables:
        for api in ("openai", "anthropic"):
            (tmp_path / api).mkdir()
            with Lab(tmp_path / api).served() as lab:
                settings = f"max_steps = 2\nretries = 0\n[providers.llamacpp]\napi = '{api}'\n"
                settings += "goals_first = false\nreply_tokens = 90\n"
                ran = lab.ask("llamacpp/smol", settings, "Call query_state with robot_id dog.", **variables)
                first, second, *_ = exchanges(lab)
            assert first["reply"]["calls"][0]["name"] == "query_state", ran.stdout
            assert first["usage"]["output"] > 0
            assert "payload_kg" in second["last_message"]["text"] and second["reply"], ran.stdout


def test_the_rainbows_first_turn_is_2500_tokens_at_most(lab):
    with scripted_model() as (provider, requests):
        instruction = "Use what is in the lab to prepare and verify a six-step pH rainbow."
        lab.ask("lab/x", provider, instruction, LAB_API_KEY=KEY)
    texts = [message["content"] for message in requests[0]["messages"]]
    text = "\n".join(texts + [json.dumps(tool) for tool in requests[0]["tools"]])
    program = Path(os.environ["PHY_LLAMA_SERVER"]).with_name("llama-tokenize")
    command = [program, "-m", os.environ["PHY_GGUF"], "--stdin", "--ids", "--no-escape", "--log-disable"]
    tokens = json.loads(subprocess.run(command, input=text, capture_output=True, text=True).stdout)
    print(len(tokens), "tokens")
    assert 1000 < len(tokens) <= 2500


@pytest.mark.campaign
def test_twenty_instructions(tmp_path, server):
    outcomes = []
    for number, (instruction, meant) in enumerate(INSTRUCTIONS):
        (tmp_path / str(number)).mkdir()
        with Lab(tmp_path / str(number)).served() as lab:
            if "water" in meant or "saline" in meant:
                assert lab.run("ask", "inspect shelf_a").returncode == 0
            ran = lab.ask("llamacpp/smol", GOALS_ONLY, instruction, **server)
        stated = re.search(r"goals: (.*)", ran.stdout)
        outcomes.append((stated is not None and stated[1] == meant, ran.returncode == 0))
        print(*outcomes[-1], instruction, "→", stated[1] if stated else "no goal", flush=True)
    print(f"understood and verified: {outcomes.count((True, True))} of {len(outcomes)}")
    print(f"understood and not done: {outcomes.count((True, False))}")
    print(f"misunderstood, and the wrong goals verified: {outcomes.count((False, True))}")
    assert (True, True) in outcomes
