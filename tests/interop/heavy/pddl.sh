# unified-planning's PDDL reader and validator, and Fast Downward, kept apart from the other tools' packages.
covers=(agent-core/src/{pddl,planner} workspaces/model/src console/src/commands/plan.rs scenarios tests/tasks tests/peers/drawn_{stacks,tasks}.py)
export PHY_PDDL="$cache/pddl"

install() {
  local packages=(unified-planning==1.3.0 up-fast-downward==1.0.0)
  [ "$(cat "$PHY_PDDL/installed" 2>/dev/null)" != "${packages[*]}" ] || return 0
  rm -rf "$PHY_PDDL"
  pip install --quiet --disable-pip-version-check --target "$PHY_PDDL" "${packages[@]}"
  echo "${packages[*]}" >"$PHY_PDDL/installed"
}
