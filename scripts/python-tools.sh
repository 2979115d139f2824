# Sourced from the repository's root: puts the pinned Python tools on the PATH, from a cache outside the checkout.
tools="${XDG_CACHE_HOME:-$HOME/.cache}/phy-console-ci/python"
if ! cmp -s scripts/requirements.txt "$tools/requirements.txt"; then
  python3 -m venv --clear "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check -r scripts/requirements.txt
  cp scripts/requirements.txt "$tools/"
fi
export PATH="$tools/bin:$PATH" PYTHONDONTWRITEBYTECODE=1
