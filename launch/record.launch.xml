<launch>
  <!-- Records demos: call otil/record/start, stop, discard and restore. -->
  <arg name="robot" description="A robot file, or the name of a preset"/>
  <arg name="out" default="demos" description="The folder for the bags"/>
  <arg name="extra" default="" description="More topics to record, such as a camera's"/>
  <arg name="namespace" default="" description="The namespace of the robot's topics"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>
  <arg name="sim" default="false" description="Start a simulated robot too, in a ROS domain of its own"/>

  <include file="$(dirname)/sim.launch.xml" if="$(var sim)">
    <arg name="robot" value="$(var robot)"/>
  </include>
  <node pkg="otil_ros" exec="recorder_node" namespace="$(var namespace)" output="screen">
    <param name="robot" value="$(var robot)" type="str"/>
    <param name="out" value="$(var out)" type="str"/>
    <param name="extra" value="$(var extra)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
