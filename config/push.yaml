# A simulated five-joint arm that pushes a block onto a target.
version: 1
name: push
rate: 10
horizon: 8
command_rate: 50
state:
  - topic: joint_states
    type: sensor_msgs/msg/JointState
    joints: [pan, shoulder, elbow, wrist_pitch, wrist_roll]
    fields: [position]
  - topic: block/pose
    type: geometry_msgs/msg/PoseStamped
    fields: [pose.position.x, pose.position.y]
  - topic: tool/pose
    type: geometry_msgs/msg/PoseStamped
    fields: [pose.position.x, pose.position.y]
    relative_to: block/pose
    bounds:
      pose.position.x: [0.1, 0.55]
      pose.position.y: [-0.42, 0.35]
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
  bodies: {block/pose: block, tool/pose: tool}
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
