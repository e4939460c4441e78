<!-- A TurtleBot 4 Standard on a floor, from the joint origins, sizes and masses in
     turtlebot4_description and create3_sim. Frames have their names there. The wheels are unsprung. -->
<mujoco model="turtlebot4">
  <compiler angle="radian"/>
  <option timestep="0.01" integrator="implicitfast"/>
  <default>
    <default class="turtlebot4">
      <geom type="cylinder" conaffinity="0" rgba="0.2 0.2 0.22 1"/>
      <joint armature="0.004"/>
      <velocity kv="0.8" forcerange="-2 2"/>
      <default class="turtlebot4_wheel">
        <geom type="ellipsoid" size="0.03575 0.03575 0.0075" mass="0.25" friction="1.2"/>
      </default>
      <default class="turtlebot4_caster">
        <geom type="sphere" size="0.01" mass="0.01" condim="1" priority="1"/>
      </default>
      <default class="turtlebot4_post">
        <geom size="0.006 0.1" mass="0.26" contype="0" rgba="0.6 0.6 0.6 1"/>
      </default>
    </default>
  </default>
  <worldbody>
    <light pos="0 0 3" directional="true" castshadow="false"/>
    <geom name="floor" type="plane" size="5 5 0.1" rgba="0.85 0.85 0.82 1"/>
    <body name="base_link" pos="0 0 -0.00445" childclass="turtlebot4">
      <freejoint name="base_link"/>
      <geom pos="0 0 0.056" size="0.17 0.036" mass="2.694"/>
      <geom pos="0 0 0.12" size="0.14 0.028" mass="0.634" contype="0"/>
      <geom pos="0 0 0.347" size="0.137 0.003" mass="0.332"/>
      <geom class="turtlebot4_post" pos="0.0306 0.1143 0.244"/>
      <geom class="turtlebot4_post" pos="0.0306 -0.1143 0.244"/>
      <geom class="turtlebot4_post" pos="-0.0761 0.0907 0.244"/>
      <geom class="turtlebot4_post" pos="-0.0761 -0.0907 0.244"/>
      <geom class="turtlebot4_caster" pos="0.125 0 0.015"/>
      <geom class="turtlebot4_caster" pos="-0.125 0 0.015"/>
      <body name="rplidar_link" pos="-0.04 0 0.192915" quat="1 0 0 1">
        <geom pos="0 0 -0.025" size="0.035 0.02" mass="0.17" contype="0" rgba="0.05 0.05 0.05 1"/>
      </body>
      <body name="left_wheel" pos="0 0.1165 0.0402" quat="1 -1 0 0">
        <joint name="left_wheel_joint"/>
        <geom class="turtlebot4_wheel"/>
      </body>
      <body name="right_wheel" pos="0 -0.1165 0.0402" quat="1 -1 0 0">
        <joint name="right_wheel_joint"/>
        <geom class="turtlebot4_wheel"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <velocity class="turtlebot4" name="left_wheel_joint" joint="left_wheel_joint"/>
    <velocity class="turtlebot4" name="right_wheel_joint" joint="right_wheel_joint"/>
  </actuator>
</mujoco>
