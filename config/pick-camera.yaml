# `pick`, with a fixed and a wrist camera, both simulated, in place of the poses.
version: 1
name: pick_camera
rate: 20
horizon: 10
command_rate: 40
state:
  - topic: follower/joint_states
    type: sensor_msgs/msg/JointState
    joints: &joints [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    fields: [position]
  - {topic: front/image_raw/compressed, type: sensor_msgs/msg/CompressedImage}
  - {topic: wrist/image_raw/compressed, type: sensor_msgs/msg/CompressedImage}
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
  model: so101
  task: pick
  scene:
    table: {height: 0}
    objects:
      cube: {box: 0.025, at: [0.22, -0.06], mass: 0.02}
    goals:
      goal: {at: [0.2, 0.12]}
    cameras:
      front: {at: [0.55, 0, 0.4], towards: [0.2, 0, 0]}
  cameras: {front/image_raw/compressed: front, wrist/image_raw/compressed: wrist}
  start:
    shoulder_pan: [-0.15, 0.15]
    shoulder_lift: [-0.6, -0.4]
    elbow_flex: [0.15, 0.25]
    wrist_flex: [1.35, 1.45]
    gripper: [0.0, 0.2]
    cube.x: [0.18, 0.26]
    cube.y: [-0.11, -0.01]
    cube.yaw: [-0.3, 0.3]
  randomise:
    mass: [0.8, 1.2]
    friction: [0.8, 1.2]
    gains: [0.7, 1.2]
    delay: [0, 0.06]
    noise: [0, 0.002]
success:
  once: {cube.z: [0.03, .inf]}
  near: {cube: {to: goal, within: 0.03}}
  touching: {cube: table}
  apart: {cube: base_link}
