<?xml version="1.0"?>
<!-- An invented six-joint arm, 0.8 m long. With all joints at zero it points straight up. -->
<robot name="six_axis">
  <material name="shell"><color rgba="0.86 0.88 0.9 1"/></material>
  <material name="housing"><color rgba="0.16 0.42 0.68 1"/></material>

  <link name="base">
    <visual>
      <origin xyz="0 0 0.04"/>
      <geometry><cylinder radius="0.07" length="0.08"/></geometry>
      <material name="housing"/>
    </visual>
  </link>

  <joint name="waist" type="revolute">
    <parent link="base"/>
    <child link="turret"/>
    <origin xyz="0 0 0.08"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="80" velocity="2.0"/>
  </joint>

  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="2.0"/>
      <inertia ixx="0.006" iyy="0.006" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.07"/>
      <geometry><cylinder radius="0.055" length="0.14"/></geometry>
      <material name="housing"/>
    </visual>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0.03 0.06 0.12"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="2.3" effort="80" velocity="2.0"/>
  </joint>

  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.18"/>
      <mass value="2.5"/>
      <inertia ixx="0.03" iyy="0.03" izz="0.015" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.18"/>
      <geometry><box size="0.06 0.05 0.42"/></geometry>
      <material name="shell"/>
    </visual>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="elbow_housing"/>
    <origin xyz="0 -0.06 0.36"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.2" upper="2.75" effort="50" velocity="2.4"/>
  </joint>

  <link name="elbow_housing">
    <inertial>
      <origin xyz="0 0 0.04"/>
      <mass value="1.0"/>
      <inertia ixx="0.002" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.04"/>
      <geometry><cylinder radius="0.04" length="0.14"/></geometry>
      <material name="housing"/>
    </visual>
  </link>

  <joint name="forearm_roll" type="revolute">
    <parent link="elbow_housing"/>
    <child link="forearm"/>
    <origin xyz="0 0 0.11"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="12" velocity="3.0"/>
  </joint>

  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.12"/>
      <mass value="1.0"/>
      <inertia ixx="0.006" iyy="0.006" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.12"/>
      <geometry><cylinder radius="0.028" length="0.24"/></geometry>
      <material name="shell"/>
    </visual>
  </link>

  <joint name="wrist_pitch" type="revolute">
    <parent link="forearm"/>
    <child link="wrist"/>
    <origin xyz="0 0 0.24"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.2" upper="2.2" effort="12" velocity="3.0"/>
  </joint>

  <link name="wrist">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.4"/>
      <inertia ixx="0.0003" iyy="0.0003" izz="0.00015" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.035"/></geometry>
      <material name="housing"/>
    </visual>
  </link>

  <joint name="flange_roll" type="continuous">
    <parent link="wrist"/>
    <child link="flange"/>
    <origin xyz="0 0 0.04"/>
    <axis xyz="0 0 1"/>
    <limit effort="8" velocity="4.0"/>
  </joint>

  <link name="flange">
    <inertial>
      <origin xyz="0 0 0.01"/>
      <mass value="0.2"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.00005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.01"/>
      <geometry><cylinder radius="0.028" length="0.02"/></geometry>
      <material name="shell"/>
    </visual>
  </link>

  <!-- The simulator mounts its gripper on the last link, pointing along Z. -->
  <joint name="tool_mount" type="fixed">
    <parent link="flange"/>
    <child link="tool"/>
    <origin xyz="0 0 0.02"/>
  </joint>

  <link name="tool"/>
</robot>
