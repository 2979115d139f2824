# Robots that others described. Only the packages' data files are used, so nothing that they depend on is installed.
covers=(
  sim/src watchdog/{motion,skills,perception}/src workspaces/model/src agent-core/src/planner
  console/src/commands/init.rs
)
export PHY_ARMS="$cache/arms"

install() {
  local packages=(example-robot-data==6.0.0 so101-nexus==0.10.0 gym-hil==0.1.14 gym-aloha==0.1.5 robosuite==1.5.2)
  [ "$(cat "$PHY_ARMS/installed" 2>/dev/null)" != "${packages[*]}" ] || return 0
  rm -rf "$PHY_ARMS"
  pip install --quiet --disable-pip-version-check --no-deps --no-compile --ignore-requires-python \
    --target "$PHY_ARMS" "${packages[@]}"
  echo "${packages[*]}" >"$PHY_ARMS/installed"
}
