# A simulated differential-drive base that parks at its charger.
version: 1
name: dock
rate: 10
horizon: 10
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
    bounds:
      pose.pose.position.x: [-2.5, 0.5]
      pose.pose.position.y: [-1.5, 1.5]
action:
  - topic: cmd_vel
    type: geometry_msgs/msg/Twist
    fields: [linear.x, angular.z]
    mode: velocity
    low: [-0.4, -1.5]
    high: [0.4, 1.5]
    max_acceleration: [1.5, 6.0]
reset:
  service: sim/reset
  settle: 0.2
sim:
  model: dock
  task: dock
  bodies: {odom: base}
  wheels: {left: left_wheel, right: right_wheel, radius: 0.05, separation: 0.3}
  start:
    base.x: [-1.3, -0.7]
    base.y: [-0.5, 0.5]
    base.yaw: [-1.0, 1.0]
  randomise:
    mass: [0.8, 1.2]
    friction: [0.8, 1.2]
    gains: [0.7, 1.2]
    delay: [0, 0.06]
    noise: [0, 0.003]
success:
  near: {base: {to: [0, 0], within: 0.05}}
  bounds: {base.yaw: [-0.15, 0.15], base.speed: [0, 0.05]}
