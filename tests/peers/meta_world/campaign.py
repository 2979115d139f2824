"""Trains a policy for each task, and has `bench` play it alone and supervised. The same command resumes."""

import argparse
import contextlib
import functools
import json
import operator
import os
import secrets
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import report
from mlp import CHUNK
from seeded_world import USUAL_STEPS
from train import policy_file

HERE = Path(__file__).parent
PLAN = tomllib.loads((HERE / "tasks.toml").read_text())


@contextlib.contextmanager
def server(*arguments):
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            if not any(line.startswith("listening") for line in process.stdout):
                sys.exit("a server did not start")
            yield
        finally:
            process.terminate()


def environment(task, folder, port):
    slices = [f"--slice={name}={span}" for name, span in PLAN["slices"].items()]
    return server(
        *("-m", "phy_console.serve", "seeded_world:Task-v0", f"--kwarg=task={task}", *slices),
        *("--actions=dx,dy,dz,gripper", "--representation=delta_eef_position_gripper", "--hz=80"),
        *(f"--listen={port}", f"--workspace={folder}"),
    )


def write_session(folder, name, policy_port, steps=USUAL_STEPS):
    """The plan has the steps of `supervised`, for each attempt."""
    task = PLAN["tasks"][folder.name]
    session = {
        "session_id": name,
        "task_description": folder.name,
        "target_ref": "target://env",
        "skillruntime_ref": "skillruntime://policy",
        "routing": {"policy_endpoint": f"openpi://127.0.0.1:{policy_port}"},
        "execution": {"max_steps": -(-steps // CHUNK), "replan_every_steps": CHUNK},
        # A busy machine must not fail an episode.
        "timeouts": {"policy_timeout_s": 60, "preflight_timeout_s": 120},
        "expect": task["expect"],
        **(PLAN["supervised"] if name == "supervised" else {"supervision": "off"}),
    }
    (folder / "SESSIONS.md").write_text(f"```yaml\n{json.dumps({'sessions': [session]}, indent=2)}\n```\n")


def bench(folders, results, *options):
    command = [os.environ["PHY_CONSOLE"], "bench", *folders, "--out", results, "--json", *options]
    with open(results.with_suffix(".log"), "w") as log:
        ran = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=log)
    if ran.returncode:
        sys.exit(results.with_suffix(".log").read_text()[-2000:])
    return {(episode["scenario"], episode["seed"]): episode for episode in json.loads(ran.stdout)["episodes"]}


def play(given, folders):
    def arm(name):
        print(f"playing {name}", file=sys.stderr)
        for folder in folders:
            write_session(folder, name, given.port)
        seeds = ("--first-seed", given.first_seed, "--seeds", given.seeds)
        return bench(folders, given.out / f"{name}.jsonl", *seeds, "--jobs", given.jobs)

    def prolong(folder):
        """Where supervision used no more steps than Meta-World gives, the episode alone has had them."""
        played = {}
        for (task, seed), episode in supervised.items():
            if task == folder.name and (steps := episode["environment"]["steps"]) > USUAL_STEPS:
                write_session(folder, "longer", given.port, steps)
                played |= bench([folder], given.out / f"longer/{task}-{seed}.jsonl", "--seed", seed)
        return played

    supervised, alone = arm("supervised"), arm("alone")
    (given.out / "longer").mkdir(exist_ok=True)
    with ThreadPoolExecutor(given.jobs) as pool:
        return alone, functools.reduce(operator.or_, pool.map(prolong, folders), alone), supervised


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the policies, the workspaces and the results")
    parser.add_argument("--tasks", nargs="+", choices=PLAN["tasks"], default=list(PLAN["tasks"]))
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--port", type=int, default=9400, help="the first of one more than there are tasks")
    given = parser.parse_args()
    os.environ["PHY_TARGET_TOKEN"] = secrets.token_hex(16)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(HERE), str(HERE.parents[2] / "console/python/src")])
    with contextlib.ExitStack() as servers:
        for port, task in enumerate(given.tasks, given.port + 1):
            policy_file(given.out / "policies", task)
            servers.enter_context(environment(task, given.out / task, port))
        servers.enter_context(server(HERE / "policy_server.py", given.out / "policies", given.port))
        print(*report.lines(*play(given, [given.out / task for task in given.tasks])), sep="\n")


if __name__ == "__main__":
    main()
