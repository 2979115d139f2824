# llama.cpp from conda-forge, and a tiny model.
covers=(
  agent-core/src/{mind,models,web.rs} scenarios/ph_rainbow.toml
  workspaces/model/src/{predicate,profile}
  tests/interop/{make_model.py,one_tool.jinja,test_mcp.py}
)
export PHY_LLAMA_SERVER="$cache/models/llama/bin/llama-server" PHY_GGUF="$cache/models/SmolLM2-135M-Instruct.gguf"

install() {
  mkdir -p "$cache/models"
  conda_install "$cache/models/llama" llama-server 'llama.cpp=*=cpu*'
  [ -f "$PHY_GGUF" ] || python tests/interop/make_model.py "$PHY_GGUF"
}
