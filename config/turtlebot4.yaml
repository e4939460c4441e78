# A TurtleBot 4 on Jazzy.
# On Humble the command is a geometry_msgs/msg/Twist, with fields [linear.x, angular.z].
# Checked against the driver's source; it has not run on physical hardware.
version: 1
name: turtlebot4
rate: 10
horizon: 20
command_rate: 20
state:
  - topic: odom
    type: nav_msgs/msg/Odometry
    fields:
      - pose.pose.position.x
      - pose.pose.position.y
      - pose.pose.orientation.yaw
      - twist.twist.linear.x
      - twist.twist.angular.z
    # Keep it off walls and stairs before training, as in:
    # bounds: {pose.pose.position.x: [-1, 1], pose.pose.position.y: [-1, 1]}
action:
  - topic: cmd_vel
    type: geometry_msgs/msg/TwistStamped
    fields: [twist.linear.x, twist.angular.z]
    frame_id: base_link
    mode: velocity
    # The base barely reverses until its parameter safety_override is backup_only or full.
    # Once you have set that, `low` may be [-0.3, -1.9].
    low: [0, -1.9]
    high: [0.3, 1.9]  # The base can do 0.46 m/s.
    max_acceleration: [0.9, 4.0]
    timeout: 0.5
reset:
  operator: true
takeover:
  topic: otil/takeover
sim:
  model: turtlebot4  # Add walls, objects and goals under `scene`.
  bodies: {odom: base_link}
  wheels: {left: left_wheel_joint, right: right_wheel_joint, radius: 0.03575, separation: 0.233}
