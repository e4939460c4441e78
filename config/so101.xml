<!-- An SO-101 follower, from the joint origins, masses and ranges in TheRobotStudio/SO-ARM100
     (its "new" calibration). At zero the forearm and the jaws point along x. -->
<mujoco model="so101">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <default>
    <default class="so101">
      <joint axis="0 1 0" armature="0.028" damping="0.6"/>
      <!-- The arm touches the scene, and not itself. -->
      <geom type="capsule" size="0.015" conaffinity="0" rgba="0.95 0.8 0.15 1"/>
      <position kp="1000" kv="2.7" forcerange="-2.94 2.94" inheritrange="1"/>
      <default class="servo">
        <geom type="box" contype="0" mass="0.055" rgba="0.12 0.12 0.12 1"/>
      </default>
      <default class="finger">
        <geom type="box" condim="4" friction="1 0.005" solref="0.01 1" priority="1"/>
      </default>
    </default>
  </default>
  <worldbody>
    <body name="base_link" childclass="so101">
      <geom type="box" pos="0.015 0 0.03" size="0.04 0.035 0.03" mass="0.147"/>
      <body name="shoulder_link" pos="0.03884 0 0.0624">
        <joint name="shoulder_pan" axis="0 0 -1" range="-1.92 1.92"/>
        <geom type="box" pos="0.015 0 0.008" size="0.032 0.022 0.008" mass="0.045"/>
        <geom class="servo" pos="0.03 0 0.04" size="0.012 0.018 0.023"/>
        <body name="upper_arm_link" pos="0.03039 0 0.0542">
          <joint name="shoulder_lift" range="-1.745 1.745"/>
          <geom fromto="0 0 0 0 0 0.11" mass="0.048"/>
          <geom class="servo" pos="0.016 0 0.11257" size="0.023 0.018 0.012"/>
          <body name="lower_arm_link" pos="0.028 0 0.11257">
            <joint name="elbow_flex" range="-1.69 1.69"/>
            <geom fromto="0.02 0 0 0.11 0 0.004" mass="0.049"/>
            <geom class="servo" pos="0.123 0 0.0052" size="0.023 0.018 0.012"/>
            <body name="wrist_link" pos="0.1349 0 0.0052">
              <joint name="wrist_flex" range="-1.658 1.658"/>
              <geom fromto="0 0 0 0.035 0 0" mass="0.024"/>
              <geom class="servo" pos="0.042 0 0" size="0.018 0.02 0.012"/>
              <body name="gripper_link" pos="0.0611 -0.00018 0" euler="0.04868 0 0">
                <joint name="wrist_roll" axis="-1 0 0" range="-2.744 2.841"/>
                <geom class="servo" pos="0.023 0 0.005" size="0.014 0.018 0.025" contype="1"/>
                <geom type="box" pos="0.045 0 -0.018" size="0.035 0.01 0.004" mass="0.026"/>
                <geom class="finger" pos="0.089 0 -0.0115" size="0.014 0.006 0.0035" mass="0.006"/>
                <body name="gripper_frame_link" pos="0.09813 -0.00022 -0.0079"/>
                <!-- The middle of a 25 mm object that the jaws hold. -->
                <body name="tool" pos="0.095 0 0.0045"/>
                <camera name="wrist" pos="0.04 0.06 0.005" xyaxes="0 0 1 0.6 0.8 0" fovy="65"/>
                <body name="moving_jaw" pos="0.0234 0 0.0202">
                  <joint name="gripper" axis="0 -1 0" range="-0.175 1.745"/>
                  <geom type="box" pos="0.028 0 0" size="0.034 0.009 0.004" mass="0.009"/>
                  <geom class="finger" pos="0.068 0 -0.0078" size="0.012 0.006 0.0035"
                        euler="0 0.11 0" mass="0.003"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position class="so101" name="shoulder_pan" joint="shoulder_pan"/>
    <position class="so101" name="shoulder_lift" joint="shoulder_lift"/>
    <position class="so101" name="elbow_flex" joint="elbow_flex"/>
    <position class="so101" name="wrist_flex" joint="wrist_flex"/>
    <position class="so101" name="wrist_roll" joint="wrist_roll"/>
    <position class="so101" name="gripper" joint="gripper" forcerange="-1.5 1.5"/>
  </actuator>
</mujoco>
