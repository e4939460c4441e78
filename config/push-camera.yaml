# `push`, with one simulated camera in place of the poses.
version: 1
name: push_camera
rate: 10
horizon: 8
command_rate: 50
state:
  - topic: joint_states
    type: sensor_msgs/msg/JointState
    joints: [pan, shoulder, elbow, wrist_pitch, wrist_roll]
    fields: [position]
  - {topic: front/image_raw/compressed, type: sensor_msgs/msg/CompressedImage}
action:
  - topic: forward_position_controller/commands
    type: std_msgs/msg/Float64MultiArray
    joints: [pan, shoulder, elbow, wrist_pitch, wrist_roll]
    mode: position
    low: [-1.5, -1.6, 0.2, -1.8, -1.5]
    high: [1.5, 0.0, 2.8, 0.2, 1.5]
    max_speed: 0.8
reset:
  service: sim/reset
  settle: 0.2
sim:
  model: push
  task: push
  cameras: {front/image_raw/compressed: front}
  start:
    pan: [-1.0, -0.7]
    block.x: [0.24, 0.48]
    block.y: [-0.18, 0.02]
  randomise:
    mass: [0.8, 1.2]
    friction: [0.8, 1.2]
    gains: [0.7, 1.2]
    delay: [0, 0.06]
    noise: [0, 0.003]
success:
  near: {block: {to: [0.36, 0.10], within: 0.03}}
