# A simulated SO-101 that turns its wrist, grips a drawer's handle, pulls it open and lets go.
version: 1
name: drawer
rate: 20
horizon: 10
command_rate: 40
state:
  - topic: follower/joint_states
    type: sensor_msgs/msg/JointState
    joints: &joints [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    fields: [position]
  - topic: handle/pose
    type: geometry_msgs/msg/PoseStamped
    fields: [pose.position]
  - topic: tool/pose
    type: geometry_msgs/msg/PoseStamped
    fields: [pose.position]
    relative_to: handle/pose
  - topic: cabinet/pose
    type: geometry_msgs/msg/PoseStamped
    fields: [pose.position.x, pose.position.y]
action:
  - topic: follower/forward_controller/commands
    type: std_msgs/msg/Float64MultiArray
    joints: *joints
    mode: position
    low: [-1.91, -1.74, -1.69, -1.65, -2.74, -0.17]
    high: [1.91, 1.74, 1.69, 1.65, 2.84, 1.74]
    max_speed: 1.0
reset:
  service: sim/reset
  settle: 0.2
takeover:
  topic: otil/takeover
sim:
  model: drawer
  task: drawer
  bodies: {handle/pose: handle, tool/pose: tool, cabinet/pose: cabinet}
  start:
    shoulder_pan: [-0.15, 0.15]
    shoulder_lift: [-0.6, -0.4]
    elbow_flex: [0.15, 0.25]
    wrist_flex: [1.35, 1.45]
    gripper: [0.0, 0.2]
    wrist_roll: [0.3, 0.6]
    cabinet.x: [0.33, 0.37]
    cabinet.y: [-0.06, 0.06]
    cabinet.yaw: [-0.2, 0.2]
  randomise:
    mass: [0.8, 1.2]
    friction: [0.8, 1.2]
    gains: [0.7, 1.2]
    delay: [0, 0.06]
    noise: [0, 0.002]
success:
  bounds: {drawer: [0.05, .inf]}
  apart: {cabinet: base_link}
