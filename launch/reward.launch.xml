<launch>
  <!-- Scores whoever drives the robot, on otil/reward. -->
  <arg name="robot" description="A robot file, or the name of a preset"/>
  <arg name="demos" description="A bag, a folder of bags, or an .npz file"/>
  <arg name="set" default="" description="The reward's settings, as NAME=VALUE words"/>
  <arg name="namespace" default="" description="The namespace of the robot's topics"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>
  <arg name="sim" default="false" description="Start a simulated robot too, in a ROS domain of its own"/>

  <include file="$(dirname)/sim.launch.xml" if="$(var sim)">
    <arg name="robot" value="$(var robot)"/>
  </include>
  <node pkg="otil_ros" exec="reward_node" namespace="$(var namespace)" output="screen">
    <param name="robot" value="$(var robot)" type="str"/>
    <param name="demos" value="$(var demos)" type="str"/>
    <param name="set" value="$(var set)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
