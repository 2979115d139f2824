"""Packs the Skill bundle by which PhyAgentOS 1.1 starts a workspace's gateway.

Usage: python3 phyagentos_skill.py WORKSPACE BUNDLE.tar.gz [--port N] [--binary PATH]

A Skill may use only the tools that it lists, so the bundle is made for the robots of one workspace.
"""

import argparse
import hashlib
import io
import json
import re
import shlex
import shutil
import sys
import tarfile
from pathlib import Path

NAME = "phy-console"
WORKSPACE_TOOLS = ["query_status", "query_scene", "query_camera", "verify", "achieve", "ask", "estop"]
ROBOT_QUERIES = ["query_state", "query_camera"]
NOT_OFFERED = {"jog", "stop", "stop_test"}
DESCRIPTION = "Drive the robots of a phy-console workspace, through its critic and its safety gate."
GUIDE = """---
name: {name}
description: {description}
---

# The robots of phy-console

1. Read the scene with the Query `workspace.query_scene`, and a robot's actions, parameters and limits with
   `ROBOT.query_state`.
2. Create a task. Start one Action at a time, and wait for its result.
3. An Action that is rejected has moved nothing. Read the reason, and try another way within the same task.
4. For a whole job, start the Session `workspace.ask` with an `instruction` such as `put cube in bowl`.
5. If anything looks unsafe, start the Action `workspace.estop`. Only a person can reset it.

Tools: {tools}.
"""


def read_robots(workspace: Path) -> dict[str, list[str]]:
    """Each robot's actions, from the profile that its watchdog has put at the end of EMBODIED.md."""
    robots: dict[str, list[str]] = {}
    for pattern in ["EMBODIED.md", "*/EMBODIED.md", "targets/*/EMBODIED.md", "*/targets/*/EMBODIED.md"]:
        for path in sorted(workspace.glob(pattern)):
            for block in re.findall(r"^```json\n(.*?)^```", path.read_text(encoding="utf-8"), re.M | re.S):
                if "phy-console.profile.v1" in block:
                    profile = json.loads(block)
                    names = [action["name"] for action in profile["actions"]]
                    robots[profile["id"]] = [name for name in names if name not in NOT_OFFERED]
    return robots


def bundle_files(command: list[str], port: int, robots: dict[str, list[str]]) -> dict[str, str]:
    tools = [f"workspace.{name}" for name in WORKSPACE_TOOLS]
    tools += [f"{robot}.{name}" for robot, actions in robots.items() for name in ROBOT_QUERIES + actions]
    # `paos skill install` takes a bundle with the same manifest for the one that it has.
    build = hashlib.sha256(shlex.join(command).encode()).hexdigest()[:8]
    manifest = {
        "manifest_version": 2,
        "name": NAME,
        "version": f"1.0.0+{build}",
        "description": DESCRIPTION,
        "skill_document": "SKILL.md",
        "gateway_url": f"http://127.0.0.1:{port}",
        "required_tools": tools,
        "profiles": {"default": {"dataflow": "profiles/default/dataflow.yaml"}},
    }
    dataflow = {"nodes": [{"id": "gateway", "path": "${PAOS_SKILL_ROOT}/gateway.sh"}]}
    # JSON is YAML too.
    return {
        "skill.yaml": json.dumps(manifest, indent=2),
        "SKILL.md": GUIDE.format(name=NAME, description=DESCRIPTION, tools=", ".join(tools)),
        "profiles/default/dataflow.yaml": json.dumps(dataflow, indent=2),
        "gateway.sh": f"#!/bin/sh\nexec {shlex.join(command)}\n",
    }


def pack(files: dict[str, str], bundle: Path) -> None:
    digests = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
    with tarfile.open(bundle, "w:gz") as archive:
        for name, text in {**files, "archive-manifest.json": json.dumps({"files": digests})}.items():
            member, data = tarfile.TarInfo(name), text.encode()
            member.size, member.mode = len(data), 0o755 if name.endswith(".sh") else 0o644
            archive.addfile(member, io.BytesIO(data))


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Packs a PhyAgentOS Skill that starts a workspace's gateway."
    )
    parser.add_argument("workspace", type=Path)
    parser.add_argument("bundle", type=Path, help="the .tar.gz file to write")
    parser.add_argument("--port", type=int, default=9001)
    parser.add_argument("--binary", default=NAME)
    options = parser.parse_args()
    binary, workspace = shutil.which(options.binary), options.workspace.resolve()
    if binary is None:
        sys.exit(f"{options.binary}: there is no such program; name it with --binary")
    robots = read_robots(workspace)
    if not robots:
        sys.exit(f"{workspace}: no robot has a profile here; start this workspace's watchdog once")
    command = [str(Path(binary).absolute()), "gateway", "--workspace", str(workspace)]
    command += ["--listen", f"127.0.0.1:{options.port}", "--no-token"]
    pack(bundle_files(command, options.port, robots), options.bundle)
    evidence = {"forge": {"evidence": {"requiredImageSources": list(robots)}}}
    print(
        f"Wrote {options.bundle}. For image evidence, add this to PhyAgentOS's config.json,", file=sys.stderr
    )
    print("and leave out each robot that has no camera:", file=sys.stderr)
    print(json.dumps(evidence))


if __name__ == "__main__":
    main()
