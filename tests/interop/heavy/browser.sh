# Chromium, from the system's packages.
covers=(console/src/commands/export workspaces/src/trajectory tests/interop/test_export.py)
export PHY_CHROMIUM="${PHY_CHROMIUM:-$(command -v chromium || command -v chromium-browser || echo chromium)}"

install() {
  ! command -v "$PHY_CHROMIUM" >/dev/null || return 0
  local as_root=(env)
  [ "$(id -u)" = 0 ] || as_root=(sudo env)
  "${as_root[@]}" apt-get update --quiet=2
  "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --yes --no-install-recommends chromium
}
