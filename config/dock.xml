<mujoco model="dock">
  <compiler angle="radian"/>
  <option timestep="0.01" integrator="implicitfast"/>
  <default>
    <geom contype="0" conaffinity="0"/>
    <default class="wheel">
      <geom type="sphere" size="0.05" mass="0.2" friction="1.2" conaffinity="1" rgba="0.1 0.1 0.1 1"/>
      <joint axis="0 1 0" armature="0.002"/>
    </default>
    <default class="caster">
      <geom type="sphere" size="0.02" mass="0.05" condim="1" priority="1" conaffinity="1"/>
    </default>
  </default>
  <worldbody>
    <light pos="0 0 3"/>
    <geom name="floor" type="plane" size="3 3 0.1" contype="1" rgba="0.9 0.9 0.9 1"/>
    <!-- Docked at the origin, the base stands 8 cm short of the charger. -->
    <geom name="charger" type="box" pos="0.27 0 0.1" size="0.05 0.2 0.1" contype="2" rgba="0.2 0.7 0.3 1"/>
    <body name="base" pos="-1 0 0.05">
      <freejoint name="base"/>
      <geom type="cylinder" pos="0 0 0.01" size="0.14 0.03" mass="3" conaffinity="2" rgba="0.2 0.4 0.8 1"/>
      <geom class="caster" pos="0.12 0 -0.0295"/>
      <geom class="caster" pos="-0.12 0 -0.0295"/>
      <body name="left_wheel" pos="0 0.15 0" childclass="wheel">
        <joint name="left_wheel"/>
        <geom/>
      </body>
      <body name="right_wheel" pos="0 -0.15 0" childclass="wheel">
        <joint name="right_wheel"/>
        <geom/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <velocity joint="left_wheel" kv="0.15"/>
    <velocity joint="right_wheel" kv="0.15"/>
  </actuator>
</mujoco>
