version: runtime_sensor_config_v1
target_id: arms
sensors:
  - {id: head_rgb, modality: rgb, observation_key: image}
  - {id: head_depth, modality: depth, observation_key: depth}
  - {id: wrist_rgb, modality: rgb, observation_key: wrist_image}
  - {id: proprio, modality: proprio, observation_key: state}
observation_schema:
  image: {dtype: uint8, shape: [224, 224, 3], layout: HWC}
  depth: {dtype: float32, shape: [224, 224]}
  wrist_image: {dtype: uint8, shape: [224, 224, 3], layout: HWC}
  state: {dtype: float32, shape: [8]}
