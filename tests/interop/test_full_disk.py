"""A disk that is really full: a small tmpfs in a mount namespace of our own."""

import os
import subprocess

SCRIPT = r"""
set -eu
mount -t tmpfs -o size=4m none "$PWD" && cd "$PWD"
shows() { "$PHY_CONSOLE" status --workspace ws 2>&1 | grep -q "$1"; }
await() { for _ in $(seq 3000); do shows "$1" && return; sleep 0.02; done; exit 9; }
"$PHY_CONSOLE" watchdog --workspace ws --sim ph_rainbow --speed 0.2 &
trap "kill $!" EXIT
await "watchdog  running"
echo '{"id": "walk", "action_type": "navigate_to", "parameters": {"x": -3, "y": 1.5}}' > ws/dog/ACTION.md
await "; moving"
until shows LATCHED; do cat /dev/zero >> filler 2>/dev/null || true; done
"$PHY_CONSOLE" estop --workspace ws
"$PHY_CONSOLE" status --workspace ws
"$PHY_CONSOLE" reset --workspace ws 2>&1 || true
rm filler
for _ in $(seq 3000); do "$PHY_CONSOLE" reset --workspace ws && break; sleep 0.02; done
"$PHY_CONSOLE" resume --workspace ws
"$PHY_CONSOLE" act --workspace ws --robot dog wait '{"seconds": 0}'
cat ws/dog/ACTION.md
"""


def test_a_full_disk_stops_motion_and_the_stop_still_works(tmp_path):
    (tmp_path / "disk").mkdir()
    environment = {**os.environ, "XDG_DATA_HOME": str(tmp_path / "data")}
    command = ["unshare", "--map-root-user", "--mount", "bash", "-c", SCRIPT]
    ran = subprocess.run(
        command, cwd=tmp_path / "disk", env=environment, capture_output=True, text=True, timeout=300
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "stopped and latched; confirmed" in ran.stdout and "; moving" not in ran.stdout
    assert "No space left on device" in ran.stdout or "disk is full" in ran.stdout
    assert "the cause is still there" in ran.stdout
    assert "the disk has only" in ran.stdout and "phy-console prune" in ran.stdout
    assert '"status": "cancelled"' in ran.stdout and "completed: Waited" in ran.stdout
