# Gymnasium. It uses the NumPy of the other tools.
covers=(
  console/python console/src/commands/simulate.rs sim/src scenarios
  watchdog/{src,hal,motion,perception,skills} workspaces/{model/src,src/control}
)
export PHY_GYMNASIUM="$cache/gymnasium"

install() {
  local packages=(gymnasium==1.4.0 cloudpickle==3.1.3 farama-notifications==0.0.6)
  [ "$(cat "$PHY_GYMNASIUM/installed" 2>/dev/null)" != "${packages[*]}" ] || return 0
  rm -rf "$PHY_GYMNASIUM"
  pip install --quiet --disable-pip-version-check --no-deps --target "$PHY_GYMNASIUM" "${packages[@]}"
  echo "${packages[*]}" >"$PHY_GYMNASIUM/installed"
}
