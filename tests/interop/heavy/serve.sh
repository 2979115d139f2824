# `serve` on Gymnasium's own environments, on a MuJoCo arm, and on Meta-World.
covers=(console/python/src/phy_console/serve console/src/commands/bench watchdog/src/{remote,sessions,wire} tests/peers/meta_world tests/interop/served_worlds.py)
source tests/peers/meta_world/install.sh

install() {
  install_metaworld
}
