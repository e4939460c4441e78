<!-- A TurtleBot3 Burger on a floor, from the joint origins, sizes and masses in
     turtlebot3_description. Frames have their names there. -->
<mujoco model="turtlebot3">
  <compiler angle="radian"/>
  <option timestep="0.01" integrator="implicitfast"/>
  <default>
    <default class="turtlebot3">
      <geom conaffinity="0" rgba="0.25 0.25 0.27 1"/>
      <joint armature="0.001"/>
      <velocity kv="0.2" forcerange="-1.4 1.4"/>
      <default class="turtlebot3_wheel">
        <geom type="ellipsoid" size="0.033 0.033 0.009" mass="0.0285" friction="1.2"
              rgba="0.08 0.08 0.08 1"/>
      </default>
    </default>
  </default>
  <worldbody>
    <light pos="0 0 3" directional="true" castshadow="false"/>
    <geom name="floor" type="plane" size="5 5 0.1" rgba="0.85 0.85 0.82 1"/>
    <body name="base_footprint" childclass="turtlebot3">
      <freejoint name="base_footprint"/>
      <body name="base_link" pos="0 0 0.01">
        <geom type="box" pos="-0.032 0 0.03" size="0.07 0.07 0.025" mass="0.6"/>
        <geom type="box" pos="-0.032 0 0.1" size="0.07 0.07 0.045" mass="0.226"/>
        <geom pos="-0.081 0 -0.004" size="0.006" mass="0.005" condim="1" priority="1"/>
        <body name="base_scan" pos="-0.032 0 0.172">
          <geom type="cylinder" pos="0 0 -0.016" size="0.04 0.011" mass="0.114" contype="0"
                rgba="0.08 0.08 0.08 1"/>
        </body>
        <body name="wheel_left_link" pos="0 0.08 0.023" quat="1 -1 0 0">
          <joint name="wheel_left_joint"/>
          <geom class="turtlebot3_wheel"/>
        </body>
        <body name="wheel_right_link" pos="0 -0.08 0.023" quat="1 -1 0 0">
          <joint name="wheel_right_joint"/>
          <geom class="turtlebot3_wheel"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <velocity class="turtlebot3" name="wheel_left_joint" joint="wheel_left_joint"/>
    <velocity class="turtlebot3" name="wheel_right_joint" joint="wheel_right_joint"/>
  </actuator>
</mujoco>
