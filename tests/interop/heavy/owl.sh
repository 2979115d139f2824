# OWL-ViT, on conda-forge's torch for CPU, which is a third of the size of PyPI's.
covers=(
  scripts/open_vocabulary.py watchdog/src/{finder.rs,sessions/perception,sessions/episode/looking.rs}
  agent-core/src/verifier/perceived.rs
)
export PHY_OWL_PYTHON="$cache/owl/env/bin/python" PHY_OWL_MODEL="$cache/owl/model"

install() {
  mkdir -p "$cache/owl"
  conda_install "$cache/owl/env" python python=3.12 pip 'pytorch-cpu=2.10' 'torchvision=*=cpu*'
  "$cache/owl/env/bin/pip" install --quiet --disable-pip-version-check transformers==5.27.1
  [ -f "$PHY_OWL_MODEL/model.safetensors" ] ||
    hf download --quiet google/owlvit-base-patch32 --exclude '*.bin' --local-dir "$PHY_OWL_MODEL"
}
