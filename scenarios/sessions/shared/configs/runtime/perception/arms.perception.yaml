version: runtime_perception_config_v1
target_id: arms
default_outputs: [objects_3d]
plugin_candidates:
  - id: colors
    type: color_segmenter
    requires_sensors: [head_rgb]
    config: {colors: [red, green]}
  - id: depth
    type: object_3d_builder
    requires_sensors: [head_depth]
    config: {max_size_m: 0.3}
pipelines:
  - id: blocks
    required_outputs: [objects_3d]
    use_plugins: [colors, depth]
