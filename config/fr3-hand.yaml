# A Franka FR3 with its hand on franka_ros2, with the fr3_arm_controller of
# franka_fr3_moveit_config.
# Checked against the driver's source; it has not run on physical hardware.
version: 1
name: fr3_hand
rate: 10
horizon: 10
state:
  - topic: franka/joint_states  # At 1 kHz; joint_states is a 30 Hz merge.
    type: sensor_msgs/msg/JointState
    joints: &joints
      [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    fields: [position]
  - topic: franka_gripper/joint_states  # At 15 Hz.
    type: sensor_msgs/msg/JointState
    joints: [fr3_finger_joint1]
    fields: [position]
action:
  - topic: fr3_arm_controller/joint_trajectory
    type: trajectory_msgs/msg/JointTrajectory
    joints: *joints
    mode: position
    # The joints' whole range, less 0.1. Narrow it to your cell before training.
    low: [-2.64, -1.68, -2.8, -2.94, -2.7, 0.65, -2.91]
    high: [2.64, 1.68, 2.8, -0.26, 2.7, 4.41, 2.91]
    max_speed: 0.25  # The joints can do 2.62 or more.
  - topic: franka_gripper/gripper_action
    type: control_msgs/action/GripperCommand
    joints: [fr3_finger_joint1]
    mode: position
    low: 0
    high: 0.039  # Half of the width. The hand refuses a goal that is wider than it can open.
    max_effort: 20
reset:
  operator: true
takeover:
  topic: [otil/takeover, otil/takeover_gripper]
sim:
  model: fr3  # Add a table, objects and goals under `scene`.
