# PhyAgentOS itself. It needs an older Dora than the other tools.
covers=(agent-core/gateway agent-core/src/{remote.rs,request} console/src/commands/gateway.rs scripts/phyagentos_skill.py)
export PHY_PAOS_BIN="$cache/phyagentos/bin"

install() {
  pip_install "$cache/phyagentos" phyagentos-ai==1.1.1 dora-rs-cli==0.4.1
}
