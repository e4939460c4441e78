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
    low: [-0.3, -1.9]  # The base can do 0.46 m/s.
    high: [0.3, 1.9]
    max_acceleration: [0.9, 4.0]
    timeout: 0.5
reset:
  operator: true
takeover:
  topic: otil/takeover
