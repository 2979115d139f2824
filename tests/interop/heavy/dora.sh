# The Dora runtime, and a second build of ours with the feature `dora`.
covers=(
  watchdog/{drivers,hal,skills}
  console/src/commands/node.rs tests/interop/dora_relay.py
)
export PHY_CONSOLE_DORA="$target/dora/phy-console"

build() {
  RUSTC_WORKSPACE_WRAPPER= cargo build --locked --profile dora --features dora
}
