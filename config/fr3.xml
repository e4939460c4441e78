<!-- A Franka FR3 with its hand, from the joint origins, masses and limits in franka_description.
     Frames have their names there. -->
<mujoco model="fr3">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <default>
    <default class="fr3">
      <joint armature="0.3" damping="1"/>
      <!-- The arm touches the scene, and not itself. -->
      <geom type="capsule" size="0.058" conaffinity="0" rgba="0.93 0.93 0.93 1"/>
      <position kp="3000" kv="130" forcerange="-87 87" inheritrange="1"/>
      <default class="fr3_wrist">
        <joint armature="0.1" damping="0.5"/>
        <position kp="600" kv="22" forcerange="-12 12"/>
      </default>
      <default class="fr3_finger">
        <joint type="slide" axis="0 1 0" range="0 0.04" armature="1" damping="450"/>
        <geom type="box" pos="0 0.006 0.029" size="0.009 0.006 0.025" mass="0.0291" condim="4"
              friction="1 0.005" solref="0.01 1" solimp="0.95 0.99 0.001" priority="1"
              rgba="0.2 0.2 0.2 1"/>
      </default>
    </default>
  </default>
  <worldbody>
    <body name="fr3_link0" childclass="fr3">
      <geom type="cylinder" fromto="-0.02 0 0 -0.02 0 0.14" size="0.09" mass="2.397"/>
      <body name="base"/>
      <!-- The controller carries the arm's weight. -->
      <body name="fr3_link1" pos="0 0 0.333" gravcomp="1">
        <joint name="fr3_joint1" range="-2.7437 2.7437"/>
        <geom fromto="0 0 -0.15 0 0 -0.05" mass="0.927"/>
        <geom fromto="0 -0.06 0 0 0 0" mass="2"/>
        <body name="fr3_link2" quat="1 -1 0 0" gravcomp="1">
          <joint name="fr3_joint2" range="-1.7837 1.7837"/>
          <geom fromto="0 0 0.04 0 -0.15 0" mass="2.936"/>
          <body name="fr3_link3" pos="0 -0.316 0" quat="1 1 0 0" gravcomp="1">
            <joint name="fr3_joint3" range="-2.9007 2.9007"/>
            <geom fromto="0 0 -0.15 0 0 -0.07" mass="0.7"/>
            <geom fromto="0.01 0 -0.06 0.0825 0.04 0" size="0.055" mass="1.545"/>
            <body name="fr3_link4" pos="0.0825 0 0" quat="1 1 0 0" gravcomp="1">
              <joint name="fr3_joint4" range="-3.0421 -0.1518"/>
              <geom fromto="0 0 0.03 -0.0825 0.11 0" size="0.055" mass="2.616"/>
              <body name="fr3_link5" pos="-0.0825 0.384 0" quat="1 -1 0 0" gravcomp="1">
                <joint class="fr3_wrist" name="fr3_joint5" range="-2.8065 2.8065"/>
                <geom fromto="0 0 -0.23 0 0.06 0" size="0.045" mass="2.327"/>
                <body name="fr3_link6" quat="1 1 0 0" gravcomp="1">
                  <joint class="fr3_wrist" name="fr3_joint6" range="0.5445 4.5169"/>
                  <geom fromto="0 0 0 0.088 0 0" size="0.048" mass="1.817"/>
                  <body name="fr3_link7" pos="0.088 0 0" quat="1 1 0 0" gravcomp="1">
                    <joint class="fr3_wrist" name="fr3_joint7" range="-3.0159 3.0159"/>
                    <geom type="cylinder" fromto="0 0 0.03 0 0 0.107" size="0.043" mass="0.627"/>
                    <body name="fr3_link8" pos="0 0 0.107"/>
                    <body name="fr3_hand" pos="0 0 0.107" euler="0 0 -0.785398" gravcomp="1">
                      <geom type="box" pos="0 0 0.031" size="0.028 0.1 0.031" mass="0.6544"/>
                      <body name="fr3_hand_tcp" pos="0 0 0.1034"/>
                      <body name="tool" pos="0 0 0.1034"/>
                      <camera name="wrist" pos="0.06 0 0.03" xyaxes="0 1 0 0.94 0 0.34" fovy="60"/>
                      <body name="fr3_leftfinger" pos="0 0 0.0584" childclass="fr3_finger" gravcomp="1">
                        <joint name="fr3_finger_joint1"/>
                        <geom/>
                      </body>
                      <body name="fr3_rightfinger" pos="0 0 0.0584" quat="0 0 0 1"
                            childclass="fr3_finger" gravcomp="1">
                        <joint name="fr3_finger_joint2"/>
                        <geom/>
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
  <equality>
    <joint joint1="fr3_finger_joint2" joint2="fr3_finger_joint1" solref="0.01 1"
           solimp="0.99 0.999 0.001"/>
  </equality>
  <actuator>
    <position class="fr3" name="fr3_joint1" joint="fr3_joint1"/>
    <position class="fr3" name="fr3_joint2" joint="fr3_joint2"/>
    <position class="fr3" name="fr3_joint3" joint="fr3_joint3"/>
    <position class="fr3" name="fr3_joint4" joint="fr3_joint4"/>
    <position class="fr3_wrist" name="fr3_joint5" joint="fr3_joint5"/>
    <position class="fr3_wrist" name="fr3_joint6" joint="fr3_joint6"/>
    <position class="fr3_wrist" name="fr3_joint7" joint="fr3_joint7"/>
    <position name="gripper" joint="fr3_finger_joint1" kp="18000" forcerange="-70 70"
              inheritrange="1"/>
  </actuator>
  <keyframe>
    <key name="home" qpos="0 -0.785 0 -2.356 0 1.571 0.785  0.04 0.04"/>
  </keyframe>
</mujoco>
