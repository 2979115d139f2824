# Sourced after scripts/python-tools.sh: installs llama.cpp from conda-forge and a tiny model, outside the checkout.
models="${XDG_CACHE_HOME:-$HOME/.cache}/phy-console-ci/models"
export PHY_LLAMA_SERVER="$models/llama/bin/llama-server" PHY_GGUF="$models/SmolLM2-135M-Instruct.gguf"
mkdir -p "$models"
[ -x "$PHY_LLAMA_SERVER" ] || micromamba create --quiet --yes --prefix "$models/llama" --channel conda-forge 'llama.cpp=*=cpu*'
[ -f "$PHY_GGUF" ] || python tests/interop/make_model.py "$PHY_GGUF"
# The providers' SDKs, for their types. They pin versions of their own.
export PHY_SDK_PYTHON="$models/sdks/bin/python"
sdks="openai==3.76.1 anthropic==2.25.0 google-genai==3.12.0"
if [ "$(cat "$models/sdks/installed" 2>/dev/null)" != "$sdks" ]; then
  python3 -m venv --clear "$models/sdks"
  "$models/sdks/bin/pip" install --quiet --disable-pip-version-check $sdks
  echo "$sdks" >"$models/sdks/installed"
fi
