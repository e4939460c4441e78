# A simulated SO-101 that stacks a cube on a block, which is elsewhere in each episode.
version: 1
name: stack
rate: 20
horizon: 10
command_rate: 40
state:
  - topic: follower/joint_states
    type: sensor_msgs/msg/JointState
    joints: &joints [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
    fields: [position]
  - topic: cube/pose
    type: geometry_msgs/msg/PoseStamped
    fields: [pose.position]
  - topic: tool/pose
    type: geometry_msgs/msg/PoseStamped
    fields: [pose.position]
    relative_to: cube/pose
  - topic: block/pose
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
  model: so101
  task: stack
  scene:
    table: {height: 0}
    objects:
      cube: {box: 0.025, at: [0.22, -0.06], mass: 0.02}
      block: {box: 0.04, at: [0.22, 0.1], mass: 0.06, colour: blue}
    cameras:
      front: {at: [0.55, 0, 0.4], towards: [0.2, 0, 0]}
  bodies: {cube/pose: cube, tool/pose: tool, block/pose: block}
  start:
    shoulder_pan: [-0.15, 0.15]
    shoulder_lift: [-0.6, -0.4]
    elbow_flex: [0.15, 0.25]
    wrist_flex: [1.35, 1.45]
    gripper: [0.0, 0.2]
    cube.x: [0.18, 0.26]
    cube.y: [-0.11, -0.01]
    cube.yaw: [-0.3, 0.3]
    block.x: [0.18, 0.26]
    block.y: [0.07, 0.14]
    block.yaw: [-0.3, 0.3]
  randomise:
    mass: [0.8, 1.2]
    friction: [0.8, 1.2]
    gains: [0.7, 1.2]
    delay: [0, 0.06]
    noise: [0, 0.002]
success:
  bounds: {cube.z: [0.048, 0.057], cube.speed: [0, 0.02]}
  touching: {cube: block}
  apart: {cube: base_link}
