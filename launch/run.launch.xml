<launch>
  <!-- Runs a trained policy: call otil/arm. -->
  <arg name="robot" description="A robot file, or the name of a preset"/>
  <arg name="policy" description="A run's folder"/>
  <arg name="demos" default="" description="If given, the episodes are scored against these demos"/>
  <arg name="namespace" default="" description="The namespace of the robot's topics"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>
  <arg name="sim" default="false" description="Start a simulated robot too, in a ROS domain of its own"/>

  <include file="$(dirname)/sim.launch.xml" if="$(var sim)">
    <arg name="robot" value="$(var robot)"/>
  </include>
  <node pkg="otil_ros" exec="bridge_node" namespace="$(var namespace)" output="screen">
    <param name="robot" value="$(var robot)" type="str"/>
    <param name="policy" value="$(var policy)" type="str"/>
    <param name="sim" value="$(var sim)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
  <!-- Humble has no $(equals). With no demos the name below is `scored`; any other name is unset. -->
  <let name="scored" value="false"/>
  <node pkg="otil_ros" exec="reward_node" namespace="$(var namespace)" output="screen" if="$(var scored$(var demos) true)">
    <param name="robot" value="$(var robot)" type="str"/>
    <param name="demos" value="$(var demos)" type="str"/>
    <param name="policy" value="$(var policy)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
