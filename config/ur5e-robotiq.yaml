# A UR5e on ur_robot_driver, started with initial_joint_controller:=forward_position_controller,
# and a Robotiq 2F-85 on ros2_robotiq_gripper for Jazzy.
# On Humble the gripper's action is a control_msgs/action/GripperCommand.
# Checked against the drivers' sources; it has not run on physical hardware.
version: 1
name: ur5e_robotiq
rate: 10
horizon: 10
command_rate: 250  # The controller follows each target raw.
state:
  - topic: joint_states
    type: sensor_msgs/msg/JointState
    joints: &joints
      [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
       wrist_1_joint, wrist_2_joint, wrist_3_joint]
    fields: [position]
  - topic: joint_states
    type: sensor_msgs/msg/JointState
    joints: [robotiq_85_left_knuckle_joint]
    fields: [position]
action:
  - topic: forward_position_controller/commands
    type: std_msgs/msg/Float64MultiArray
    joints: *joints
    mode: position
    # The joints' whole range. Narrow it to your cell before training.
    low: [-6.23, -6.23, -3.09, -6.23, -6.23, -6.23]
    high: [6.23, 6.23, 3.09, 6.23, 6.23, 6.23]
    max_speed: 0.25  # The joints can do 3.14.
  - topic: robotiq_gripper_controller/gripper_cmd
    type: control_msgs/action/ParallelGripperCommand
    joints: [robotiq_85_left_knuckle_joint]
    mode: position
    low: 0  # Open.
    high: 0.79
    max_effort: 40
reset:
  operator: true
takeover:
  topic: [otil/takeover, otil/takeover_gripper]
sim:
  model: ur5e  # Add a table, objects and goals under `scene`.
