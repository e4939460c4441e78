# A UR5e on ur_robot_driver, started with initial_joint_controller:=forward_position_controller.
# Checked against the driver's source; it has not run on physical hardware.
version: 1
name: ur5e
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
action:
  - topic: forward_position_controller/commands
    type: std_msgs/msg/Float64MultiArray
    joints: *joints
    mode: position
    # The joints' whole range. Narrow it to your cell before training.
    low: [-6.23, -6.23, -3.09, -6.23, -6.23, -6.23]
    high: [6.23, 6.23, 3.09, 6.23, 6.23, 6.23]
    max_speed: 0.25  # The joints can do 3.14.
reset:
  operator: true
takeover:
  topic: otil/takeover
sim:
  model: ur5e  # Add a table, objects and goals under `scene`.
