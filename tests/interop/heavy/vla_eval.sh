# The model server of vla-eval, with a policy of ours behind it.
covers=(watchdog/src/{sessions,wire} scenarios/sessions tests/interop/{vla_eval_policy.py,test_sessions.py})
export PHY_VLA_EVAL_PYTHON="$cache/vla_eval/bin/python"

install() {
  pip_install "$cache/vla_eval" vla-eval==0.8.0
}
