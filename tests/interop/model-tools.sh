# Sourced after scripts/python-tools.sh: installs llama.cpp from conda-forge and a tiny model, outside the checkout.
models="${XDG_CACHE_HOME:-$HOME/.cache}/phy-console-ci/models"
export PHY_LLAMA_SERVER="$models/llama/bin/llama-server" PHY_GGUF="$models/SmolLM2-135M-Instruct.gguf"
mkdir -p "$models"
[ -x "$PHY_LLAMA_SERVER" ] || micromamba create --quiet --yes --prefix "$models/llama" --channel conda-forge 'llama.cpp=*=cpu*'
[ -f "$PHY_GGUF" ] || python tests/interop/make_model.py "$PHY_GGUF"
