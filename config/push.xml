<mujoco model="push">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" armature="0.05" damping="0.5"/>
    <geom type="capsule" size="0.02" density="600" contype="0" conaffinity="0" rgba="0.8 0.5 0.2 1"/>
    <position kp="200" kv="8" forcerange="-20 20"/>
  </default>
  <worldbody>
    <light pos="0 0 2"/>
    <camera name="front" pos="0.75 -0.05 0.6" xyaxes="0 1 0 -0.83 0 0.56" fovy="45"/>
    <geom name="table" type="plane" size="1 1 0.1" contype="1" friction="0.5" rgba="0.9 0.9 0.9 1"/>
    <site name="target" type="cylinder" pos="0.36 0.10 0" size="0.03 0.001" rgba="0.2 0.7 0.3 1"/>
    <body name="turret" pos="0 0 0.12" gravcomp="1">
      <joint name="pan" axis="0 0 1" range="-1.6 1.6"/>
      <geom type="cylinder" fromto="0 0 -0.12 0 0 0" size="0.04"/>
      <body name="upper_arm" gravcomp="1">
        <joint name="shoulder" range="-1.7 0.1"/>
        <geom fromto="0 0 0 0.28 0 0"/>
        <body name="forearm" pos="0.28 0 0" gravcomp="1">
          <joint name="elbow" range="0.1 2.9"/>
          <geom fromto="0 0 0 0.28 0 0"/>
          <body name="wrist" pos="0.28 0 0" gravcomp="1">
            <joint name="wrist_pitch" range="-1.9 0.3"/>
            <geom fromto="0 0 0 0 0 -0.03"/>
            <body name="tool" pos="0 0 -0.12" gravcomp="1">
              <joint name="wrist_roll" axis="0 0 1" range="-1.6 1.6"/>
              <geom fromto="0 0 0.09 0 0 0" size="0.013" contype="2" conaffinity="1" friction="0.5"/>
            </body>
          </body>
        </body>
      </body>
    </body>
    <body name="block" pos="0.36 -0.08 0.025">
      <freejoint name="block"/>
      <geom type="cylinder" size="0.035 0.025" conaffinity="3" friction="0.5" rgba="0.2 0.4 0.8 1"/>
    </body>
  </worldbody>
  <actuator>
    <position joint="pan"/>
    <position joint="shoulder"/>
    <position joint="elbow"/>
    <position joint="wrist_pitch"/>
    <position joint="wrist_roll"/>
  </actuator>
  <keyframe>
    <key name="home" qpos="-0.6 -0.825 1.55 -0.725 0.6  0.36 -0.08 0.025 1 0 0 0"/>
  </keyframe>
</mujoco>
