<?xml version="1.0"?>
<package format="3">
  <name>otil_ros</name>
  <version>0.1.0</version>
  <description>Imitation learning for ROS 2 robots, with no reward to write</description>
  <maintainer email="maintainers@otil-ros.example">otil_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rclpy</exec_depend>
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>unique_identifier_msgs</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <!-- Some of these are older than setup.py asks, and av, mcap, onnx, POT, safetensors and
       zstandard are not listed. `make setup` adds what is lacking. -->
  <exec_depend>python3-gymnasium-pip</exec_depend>
  <exec_depend>python3-imageio</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-pytorch-pip</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tensorboard-pip</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
