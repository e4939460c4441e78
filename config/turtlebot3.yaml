# A TurtleBot3 Burger on turtlebot3_bringup for Jazzy. It keeps driving when commands stop.
# On Humble the command is a geometry_msgs/msg/Twist, with fields [linear.x, angular.z].
# Checked against the driver's source; it has not run on physical hardware.
version: 1
name: turtlebot3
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
      # Not twist.twist.angular.z: the driver gives about 125 rad/s each time the yaw wraps.
    # Keep it off walls and stairs before training, as in:
    # bounds: {pose.pose.position.x: [-1, 1], pose.pose.position.y: [-1, 1]}
action:
  - topic: cmd_vel
    type: geometry_msgs/msg/TwistStamped
    fields: [twist.linear.x, twist.angular.z]
    frame_id: base_link
    mode: velocity
    low: [-0.22, -2.84]
    high: [0.22, 2.84]
    max_acceleration: [0.5, 3.0]
reset:
  operator: true
takeover:
  topic: otil/takeover
sim:
  model: turtlebot3  # Add walls, objects and goals under `scene`.
  bodies: {odom: base_footprint}
  wheels: {left: wheel_left_joint, right: wheel_right_joint, radius: 0.033, separation: 0.16}
