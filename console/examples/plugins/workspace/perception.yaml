version: runtime_perception_config_v1
target_id: slider
plugin_candidates:
  - {id: spot, type: bright_spot}
pipelines:
  - {id: lamps, required_outputs: [lamps], use_plugins: [spot]}
