<launch>
  <!-- Trains through topics: call otil/arm. -->
  <arg name="robot" description="A robot file, or the name of a preset"/>
  <arg name="demos" description="A bag, a folder of bags, or an .npz file"/>
  <arg name="out" default="" description="A new folder, or a run to resume"/>
  <arg name="policy" default="" description="A run to fine-tune from"/>
  <arg name="learner" default="true" description="Start the learner here; false if it runs on another machine"/>
  <arg name="algo" default="pwil" description="pwil, sqil, gail or bc"/>
  <arg name="set" default="" description="The learner's settings, as NAME=VALUE words"/>
  <arg name="steps" default="10000" description="Steps to train for"/>
  <arg name="seed" default="0" description="Seeds the learner, and a simulated robot's starts"/>
  <arg name="device" default="cpu" description="The learner's torch device"/>
  <arg name="namespace" default="" description="The namespace of the robot's topics"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>
  <arg name="sim" default="false" description="Start a simulated robot too, in a ROS domain of its own"/>

  <include file="$(dirname)/sim.launch.xml" if="$(var sim)">
    <arg name="robot" value="$(var robot)"/>
  </include>
  <node pkg="otil_ros" exec="bridge_node" namespace="$(var namespace)" output="screen">
    <param name="robot" value="$(var robot)" type="str"/>
    <param name="sim" value="$(var sim)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
  <node pkg="otil_ros" exec="reward_node" namespace="$(var namespace)" output="screen">
    <param name="robot" value="$(var robot)" type="str"/>
    <param name="demos" value="$(var demos)" type="str"/>
    <param name="set" value="$(var set)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
  <node pkg="otil_ros" exec="learner_node" namespace="$(var namespace)" output="screen" if="$(var learner)">
    <param name="robot" value="$(var robot)" type="str"/>
    <param name="demos" value="$(var demos)" type="str"/>
    <param name="out" value="$(var out)" type="str"/>
    <param name="policy" value="$(var policy)" type="str"/>
    <param name="algo" value="$(var algo)" type="str"/>
    <param name="set" value="$(var set)" type="str"/>
    <param name="steps" value="$(var steps)"/>
    <param name="seed" value="$(var seed)"/>
    <param name="device" value="$(var device)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
