<!-- A UR5e with a Robotiq 2F-85, from the joint origins, masses and limits in
     Universal_Robots_ROS2_Description and ros2_robotiq_gripper. Frames have their names there. -->
<mujoco model="ur5e">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <default>
    <default class="ur5e">
      <joint range="-6.2832 6.2832" armature="2" damping="5"/>
      <!-- The arm touches the scene, and not itself. -->
      <geom type="capsule" conaffinity="0" rgba="0.75 0.76 0.78 1"/>
      <position kp="10000" kv="300" forcerange="-150 150" inheritrange="1"/>
      <default class="ur5e_cap">
        <geom rgba="0.45 0.65 0.8 1"/>
      </default>
      <default class="ur5e_wrist">
        <joint armature="0.3" damping="1"/>
        <position kp="1500" kv="45" forcerange="-28 28"/>
      </default>
      <default class="robotiq">
        <joint axis="0 -1 0" range="-0.81 0.81" armature="0.02" damping="0.7"/>
        <geom size="0.007" rgba="0.15 0.15 0.15 1"/>
        <equality solref="0.01 1" solimp="0.99 0.999 0.001"/>
        <default class="robotiq_pad">
          <geom type="box" size="0.004 0.011 0.01875" mass="0.02" condim="4" friction="1 0.005"
                solref="0.01 1" solimp="0.95 0.99 0.001" priority="1" rgba="0.5 0.5 0.5 1"/>
        </default>
      </default>
    </default>
  </default>
  <worldbody>
    <body name="base_link" childclass="ur5e">
      <geom type="cylinder" fromto="0 0 0 0 0 0.1" size="0.07" mass="4"/>
      <body name="base" quat="0 0 0 1"/>
      <!-- The controller carries the arm's weight. -->
      <body name="shoulder_link" pos="0 0 0.1625" quat="0 0 0 1" gravcomp="1">
        <joint name="shoulder_pan_joint"/>
        <geom class="ur5e_cap" fromto="0 0 -0.05 0 0 0.01" size="0.06" mass="3.761"/>
        <body name="upper_arm_link" quat="1 1 0 0" gravcomp="1">
          <joint name="shoulder_lift_joint"/>
          <geom class="ur5e_cap" fromto="0 0 0.07 0 0 0.14" size="0.06" mass="3"/>
          <geom fromto="0 0 0.138 -0.425 0 0.138" size="0.045" mass="2.058"/>
          <geom class="ur5e_cap" fromto="-0.425 0 0.05 -0.425 0 0.14" size="0.06" mass="3"/>
          <body name="forearm_link" pos="-0.425 0 0" gravcomp="1">
            <joint name="elbow_joint" range="-3.1416 3.1416"/>
            <geom fromto="0 0 0.007 -0.3922 0 0.007" size="0.04" mass="2.146"/>
            <geom class="ur5e_cap" fromto="-0.3922 0 0 -0.3922 0 0.08" size="0.042" mass="0.7"/>
            <body name="wrist_1_link" pos="-0.3922 0 0.1333" gravcomp="1">
              <joint class="ur5e_wrist" name="wrist_1_joint"/>
              <geom fromto="0 0.02 0 0 -0.05 0" size="0.042" mass="1.37"/>
              <body name="wrist_2_link" pos="0 -0.0997 0" quat="1 1 0 0" gravcomp="1">
                <joint class="ur5e_wrist" name="wrist_2_joint"/>
                <geom class="ur5e_cap" fromto="0 -0.02 0 0 0.045 0" size="0.042" mass="1.3"/>
                <body name="wrist_3_link" pos="0 0.0996 0" quat="1 -1 0 0" gravcomp="1">
                  <joint class="ur5e_wrist" name="wrist_3_joint"/>
                  <geom type="cylinder" fromto="0 0 -0.04 0 0 0" size="0.036" mass="0.365"/>
                  <body name="flange" quat="1 -1 -1 -1"/>
                  <body name="tool0"/>
                  <body name="robotiq_85_base_link" pos="0 0 0.011" childclass="robotiq" gravcomp="1">
                    <geom type="cylinder" fromto="0 0 -0.011 0 0 0.07" size="0.037" mass="0.72"/>
                    <!-- Between the pads. -->
                    <body name="tool" pos="0 0 0.145"/>
                    <camera name="wrist" pos="0 -0.07 0.03" xyaxes="1 0 0 0 -0.94 0.34" fovy="60"/>
                    <body name="robotiq_85_left_knuckle_link" pos="0.0306 0 0.0549" gravcomp="1">
                      <joint name="robotiq_85_left_knuckle_joint" range="0 0.8"/>
                      <geom fromto="0 0 0 0.0315 0 -0.0038" mass="0.014" contype="0"/>
                      <geom fromto="0.0315 0 -0.0038 0.0372 0 0.0434" mass="0.043"/>
                      <body name="robotiq_85_left_finger_tip_link" pos="0.03716 0 0.04342" gravcomp="1">
                        <joint name="robotiq_85_left_finger_tip_joint"/>
                        <geom fromto="0 0 0 -0.016 0 0.016" mass="0.023" contype="0"/>
                        <geom class="robotiq_pad" pos="-0.02126 0 0.03225"/>
                      </body>
                    </body>
                    <body name="robotiq_85_right_knuckle_link" pos="-0.0306 0 0.0549" gravcomp="1">
                      <joint name="robotiq_85_right_knuckle_joint"/>
                      <geom fromto="0 0 0 -0.0315 0 -0.0038" mass="0.014" contype="0"/>
                      <geom fromto="-0.0315 0 -0.0038 -0.0372 0 0.0434" mass="0.043"/>
                      <body name="robotiq_85_right_finger_tip_link" pos="-0.03716 0 0.04342" gravcomp="1">
                        <joint name="robotiq_85_right_finger_tip_joint"/>
                        <geom fromto="0 0 0 0.016 0 0.016" mass="0.023" contype="0"/>
                        <geom class="robotiq_pad" pos="0.02126 0 0.03225"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <!-- The fingers' linkage keeps the pads parallel. -->
  <equality>
    <joint class="robotiq" joint1="robotiq_85_right_knuckle_joint"
           joint2="robotiq_85_left_knuckle_joint" polycoef="0 -1 0 0 0"/>
    <joint class="robotiq" joint1="robotiq_85_left_finger_tip_joint"
           joint2="robotiq_85_left_knuckle_joint" polycoef="0 -1 0 0 0"/>
    <joint class="robotiq" joint1="robotiq_85_right_finger_tip_joint"
           joint2="robotiq_85_left_knuckle_joint"/>
  </equality>
  <actuator>
    <position class="ur5e" name="shoulder_pan_joint" joint="shoulder_pan_joint"/>
    <position class="ur5e" name="shoulder_lift_joint" joint="shoulder_lift_joint"/>
    <position class="ur5e" name="elbow_joint" joint="elbow_joint"/>
    <position class="ur5e_wrist" name="wrist_1_joint" joint="wrist_1_joint"/>
    <position class="ur5e_wrist" name="wrist_2_joint" joint="wrist_2_joint"/>
    <position class="ur5e_wrist" name="wrist_3_joint" joint="wrist_3_joint"/>
    <position name="gripper" joint="robotiq_85_left_knuckle_joint" kp="60" forcerange="-4 4"
              inheritrange="1"/>
  </actuator>
  <keyframe>
    <key name="home" qpos="-0.27 -1.5708 1.5708 -1.5708 -1.5708 -0.27  0 0 0 0"/>
  </keyframe>
</mujoco>
