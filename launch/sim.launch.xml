<launch>
  <!-- A simulated robot. The other launch files include this one for sim:=true. -->
  <arg name="robot" description="A robot file with a sim section, or the name of a preset"/>
  <arg name="namespace" default="" description="The namespace of the robot's topics"/>
  <arg name="use_sim_time" default="false" description="Publish /clock"/>
  <arg name="speed" default="1.0" description="With use_sim_time, how many times faster than real time to run"/>
  <arg name="seed" default="0" description="Seeds the random starts"/>
  <arg name="viewer" default="false" description="Open MuJoCo's viewer"/>
  <arg name="real_interfaces" default="false" description="Publish frames on TF, and serve gripper actions; needs tf2_msgs and control_msgs"/>

  <!-- From here on, every node of the launch stays on localhost, in a domain other than the user's.
       OTIL_SIM_DOMAIN marks a terminal that has only followed an earlier simulation there. -->
  <set_env name="ROS_DOMAIN_ID" value="$(eval '78 if int(\'$(env ROS_DOMAIN_ID 0)\' or 0) == 77 else 77')" unless="$(eval '\'$(env ROS_DOMAIN_ID 0)\' == \'$(env OTIL_SIM_DOMAIN none)\'')"/>
  <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="LOCALHOST"/>
  <set_env name="ROS_LOCALHOST_ONLY" value="1" if="$(eval '\'$(env ROS_DISTRO none)\' == \'humble\'')"/>
  <unset_env name="ROS_STATIC_PEERS"/>
  <unset_env name="ROS_DISCOVERY_SERVER"/>
  <unset_env name="FASTRTPS_DEFAULT_PROFILES_FILE"/>
  <unset_env name="FASTDDS_DEFAULT_PROFILES_FILE"/>
  <unset_env name="CYCLONEDDS_URI"/>
  <unset_env name="FASTDDS_ENVIRONMENT_FILE"/>
  <unset_env name="ROS_SUPER_CLIENT"/>
  <unset_env name="ROS2_EASY_MODE"/>
  <unset_env name="NDDS_DISCOVERY_PEERS"/>
  <unset_env name="RMW_CONNEXT_INITIAL_PEERS"/>
  <unset_env name="ZENOH_SESSION_CONFIG_URI"/>
  <unset_env name="ZENOH_CONFIG_OVERRIDE"/>
  <set_env name="SKIP_DEFAULT_XML_FILE" value="1"/>

  <node pkg="otil_ros" exec="sim_node" namespace="$(var namespace)" output="screen">
    <param name="robot" value="$(var robot)" type="str"/>
    <param name="publish_clock" value="$(var use_sim_time)"/>
    <param name="speed" value="$(var speed)"/>
    <param name="seed" value="$(var seed)"/>
    <param name="viewer" value="$(var viewer)"/>
    <param name="real_interfaces" value="$(var real_interfaces)"/>
  </node>
</launch>
