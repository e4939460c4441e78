# A simulated UR5e with a Robotiq 2F-85 that picks up a 40 mm cube and puts it down on a goal.
# It takes twists as MoveIt Servo does with command_in_type: speed_units, and the cube is in TF.
version: 1
name: ur5e_pick
rate: 10
horizon: 12
command_rate: 30  # Servo halts after 0.1 s with no command.
state:
  - topic: joint_states
    type: sensor_msgs/msg/JointState
    joints:
      [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
       wrist_1_joint, wrist_2_joint, wrist_3_joint, robotiq_85_left_knuckle_joint]
    fields: [position]
  - frame: cube
    reference: base_link
    fields: [position, orientation.yaw]
  - frame: tool0
    reference: base_link
    fields: [position, orientation.yaw]
    relative_to: cube
    bounds: {position.x: [0.25, 0.7], position.y: [-0.35, 0.35], position.z: [0.14, 0.55]}
action:
  - topic: servo_node/delta_twist_cmds
    type: geometry_msgs/msg/TwistStamped
    fields: [twist.linear, twist.angular.z]
    mode: velocity
    frame_id: base_link
    tool: tool0
    max_linear_speed: 0.25
    max_angular_speed: 1.0
    max_acceleration: [1.5, 1.5, 1.5, 6.0]
    timeout: 0.1
  - topic: robotiq_gripper_controller/gripper_cmd
    type: control_msgs/action/ParallelGripperCommand
    joints: [robotiq_85_left_knuckle_joint]
    mode: position
    low: 0
    high: 0.79
    max_effort: 40
reset:
  service: sim/reset
  settle: 0.2
takeover:
  topic: [otil/takeover, otil/takeover_gripper]
sim:
  model: ur5e
  task: ur5e-pick
  scene:
    table: {height: 0}
    objects:
      cube: {box: 0.04, at: [0.48, -0.1], mass: 0.1}
    goals:
      goal: {at: [0.45, 0.18]}
    cameras:
      front: {at: [1.15, 0, 0.65], towards: [0.45, 0, 0.05]}
  start:
    shoulder_pan_joint: [-0.37, -0.17]
    shoulder_lift_joint: -1.55
    elbow_joint: 1.92
    wrist_1_joint: -1.94
    cube.x: [0.4, 0.56]
    cube.y: [-0.18, -0.02]
    cube.yaw: [-0.6, 0.6]
  randomise:
    mass: [0.8, 1.2]
    friction: [0.8, 1.2]
    gains: [0.7, 1.2]
    delay: [0, 0.06]
    noise: [0, 0.002]
success:
  once: {cube.z: [0.045, .inf]}
  near: {cube: {to: goal, within: 0.03}}
  touching: {cube: table}
  apart: {cube: base_link}
