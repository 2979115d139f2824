version: runtime_target_contract_v1
target_id: arms
target_adapter: target_adapter://identity
action_contract:
  id: delta_eef_position_gripper_v1
  accepted_representations: [delta_eef_position_gripper]
  shape: [T, 4]
  dtype: float32
  normalized: false
  frame: base
  control_mode: cartesian_delta_position
  control_hz: 25
  components:
    - {name: dx, unit: meter}
    - {name: dy, unit: meter}
    - {name: dz, unit: meter}
    - {name: gripper, unit: normalized}
  chunk:
    max_chunk_size: 50
safety:
  require_target_side_validation: true
  stop_on_nan: true
  stop_on_timeout: true
  max_translation_per_step_m: 0.015
  gripper_range: [-1, 1]
