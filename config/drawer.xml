<mujoco model="drawer">
  <include file="so101.xml"/>
  <worldbody>
    <light pos="0 0 2" directional="true" castshadow="false"/>
    <camera name="front" pos="0.55 0 0.4" xyaxes="0 1 0 -0.75 0 0.66" fovy="45"/>
    <geom name="table" type="plane" size="1 1 0.1" rgba="0.76 0.72 0.64 1"/>
    <!-- Heavy, and loose on the table, so that each episode can put it elsewhere. -->
    <body name="cabinet" pos="0.35 0 0.03">
      <freejoint name="cabinet"/>
      <geom type="box" size="0.05 0.055 0.03" mass="8" rgba="0.45 0.3 0.2 1"/>
      <body name="drawer" pos="-0.004 0 0">
        <joint name="drawer" type="slide" axis="-1 0 0" range="0 0.085" damping="3"
               frictionloss="1" armature="0.2"/>
        <geom type="box" size="0.05 0.048 0.023" mass="0.1" rgba="0.85 0.7 0.5 1"/>
        <body name="handle" pos="-0.085 0 0.005">
          <geom type="box" pos="0.01 0 0" size="0.025 0.008 0.01" mass="0.01" rgba="0.15 0.3 0.85 1"/>
        </body>
      </body>
    </body>
  </worldbody>
  <contact>
    <exclude body1="cabinet" body2="handle"/>
  </contact>
</mujoco>
