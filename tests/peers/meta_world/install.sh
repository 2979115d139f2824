# Sourced with $cache set, after tests/interop/tools.sh: Meta-World and what `serve` needs, in an environment of their own.
export PHY_METAWORLD_PYTHON="$cache/metaworld/bin/python"

install_metaworld() {
  pip_install "$cache/metaworld" metaworld==3.1.2 mujoco==3.3.0 gymnasium==1.4.0 numpy==2.4.6 msgpack==1.2.4 websockets==17.4
}
