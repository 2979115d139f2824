# Sourced by tests/interop/run: the outside programs that are quick to install and to run.

# pip_install VENV PACKAGE…
pip_install() {
  [ "$(cat "$1/installed" 2>/dev/null)" != "${*:2}" ] || return 0
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
  echo "${*:2}" >"$1/installed"
}

# conda_install PREFIX PROGRAM PACKAGE…
conda_install() {
  [ -x "$1/bin/$2" ] || micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:3}"
}

export PHY_FFMPEG="$cache/ffmpeg/bin/ffmpeg" PHY_GROFF="$cache/groff/bin/groff"
export PHY_OPENPI_PYTHON="$cache/openpi/bin/python" PHY_SDK_PYTHON="$cache/models/sdks/bin/python"

install_light_tools() {
  conda_install "$cache/ffmpeg" ffmpeg ffmpeg
  conda_install "$cache/groff" groff groff
  # Each of these pins versions of its own.
  pip_install "$cache/openpi" openpi-client==0.1.2 websockets==17.4 typing_extensions==4.16.0
  pip_install "$cache/models/sdks" openai==3.76.1 anthropic==2.25.0 google-genai==3.12.0
}
