# An SO-101 follower on so101_bringup (legalaspro/so101-ros-physical-ai), with forward_controller.
# Checked against the driver's source; it has not run on physical hardware.
version: 1
name: so101
rate: 20
horizon: 10
state:
  - topic: follower/joint_states
    type: sensor_msgs/msg/JointState
    joints: &joints [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    fields: [position]
action:
  - topic: follower/forward_controller/commands
    type: std_msgs/msg/Float64MultiArray
    joints: *joints
    mode: position
    low: [-1.91, -1.74, -1.69, -1.65, -2.74, -0.17]
    high: [1.91, 1.74, 1.69, 1.65, 2.84, 1.74]
    max_speed: 1.0
reset:
  operator: true
takeover:
  topic: otil/takeover
sim:
  model: so101  # Add a table, objects and goals under `scene`.
