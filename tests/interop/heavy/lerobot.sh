# LeRobot, on conda-forge's torch for CPU. The test installs our package beside it, as a user does.
covers=(
  console/python/{pyproject.toml,src} sim/src/emulator watchdog/drivers/src/so101
  watchdog/{skills/src/run/stream,src/ingress/stream.rs,src/gate/chunks.rs,src/recorder,src/runner/recording.rs}
  console/src/commands/episodes.rs workspaces/src/recording.rs scenarios/so101_desk.toml
  scripts/terminal.py tests/peers/harness.py
)
export PHY_LEROBOT="$cache/lerobot/env"

install() {
  mkdir -p "$cache/lerobot"
  conda_install "$PHY_LEROBOT" python python=3.12 pip 'pytorch-cpu=2.10' 'torchvision=*=cpu*' 'numpy<2.3'
  "$PHY_LEROBOT/bin/pip" install --quiet --disable-pip-version-check 'lerobot[feetech,training]==0.7.1' \
    'setuptools>=77'
}
