<mujoco model="pick">
  <include file="so101.xml"/>
  <worldbody>
    <light pos="0 0 2" directional="true" castshadow="false"/>
    <camera name="front" pos="0.55 0 0.4" xyaxes="0 1 0 -0.75 0 0.66" fovy="45"/>
    <geom name="table" type="plane" size="1 1 0.1" rgba="0.76 0.72 0.64 1"/>
    <body name="goal" pos="0.2 0.12 0">
      <geom type="cylinder" size="0.03 0.0005" contype="0" conaffinity="0" rgba="0.2 0.7 0.3 1"/>
    </body>
    <body name="cube" pos="0.22 -0.06 0.0125">
      <freejoint name="cube"/>
      <geom type="box" size="0.0125 0.0125 0.0125" mass="0.02" rgba="0.85 0.1 0.1 1"/>
    </body>
  </worldbody>
</mujoco>
