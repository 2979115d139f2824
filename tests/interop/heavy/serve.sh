# `serve` on Gymnasium's own environments, on a MuJoCo arm, and on Meta-World.
covers=(
  console/python/src/phy_console/{__init__.py,serve} console/src/commands/{bench,sessions}
  watchdog/src/{remote,sessions,wire} agent-core/src/verifier/session.rs
  tests/peers/meta_world tests/interop/{served_worlds.py,test_sessions.py,openpi_policy.py} scripts/terminal.py
)
source tests/peers/meta_world/install.sh

install() {
  install_metaworld
}
