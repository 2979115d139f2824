# Sourced from the repository's root: installs PhyAgentOS outside the checkout. It needs an older Dora than the other tools.
export PHY_PAOS_BIN="${XDG_CACHE_HOME:-$HOME/.cache}/phy-console-ci/phyagentos/bin"
if [ ! -x "$PHY_PAOS_BIN/paos" ] || [ ! -x "$PHY_PAOS_BIN/dora" ]; then
  python3 -m venv --clear "$(dirname "$PHY_PAOS_BIN")"
  "$PHY_PAOS_BIN/pip" install --quiet --disable-pip-version-check phyagentos-ai==1.1.1 dora-rs-cli==0.4.1
fi
