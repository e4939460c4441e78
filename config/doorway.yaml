# A simulated TurtleBot3 Burger that drives through a doorway of 50 cm, from its lidar alone.
version: 1
name: doorway
rate: 10
horizon: 15
command_rate: 20
state:
  - topic: scan
    type: sensor_msgs/msg/LaserScan
    sectors: 36
    max_range: 3.5
    bounds: {ranges: [0.13, .inf]}
action:
  - topic: cmd_vel
    type: geometry_msgs/msg/TwistStamped
    fields: [twist.linear.x, twist.angular.z]
    frame_id: base_link
    mode: velocity
    low: [-0.22, -1.5]
    high: [0.22, 1.5]
    max_acceleration: [0.5, 3.0]
reset:
  service: sim/reset
  settle: 0.2
takeover:
  topic: otil/takeover
sim:
  model: turtlebot3
  task: doorway
  bodies: {scan: base_scan}
  wheels: {left: wheel_left_joint, right: wheel_right_joint, radius: 0.033, separation: 0.16}
  scene:
    fixtures:
      left_wall: {box: [0.08, 4, 0.5], at: [0, 2.25]}
      right_wall: {box: [0.08, 4, 0.5], at: [0, -2.25]}
  start:
    base_footprint.x: [-1.0, -0.6]
    base_footprint.y: [-0.4, 0.4]
    base_footprint.yaw: [-0.8, 0.8]
  randomise:
    mass: [0.8, 1.2]
    friction: [0.8, 1.2]
    gains: [0.7, 1.2]
    delay: [0, 0.06]
    noise: [0, 0.01]
success:
  bounds: {base_footprint.x: [0.2, .inf]}
  avoid: {base_footprint: [left_wall, right_wall]}
