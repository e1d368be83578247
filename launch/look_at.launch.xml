<launch>
  <!-- A simulated neck that turns to whoever speaks: the tracker in a closed loop. -->
  <arg name="speed" default="1.0" description="Simulated seconds in each second"/>
  <arg name="rviz" default="false" description="Open RViz"/>

  <include file="$(find-pkg-share robot_audition)/launch/robot.launch.xml">
    <arg name="pose_source" value="joint"/>
  </include>

  <node pkg="robot_audition" exec="simulated_neck" name="simulated_neck"
        namespace="$(var namespace)" output="screen" on_exit="shutdown">
    <param name="speed" value="$(var speed)"/>
    <param name="mics" value="$(var mics)" type="str"/>
    <param name="neck_speed_deg_s" value="$(var neck_speed_deg_s '')" type="str"/>
  </node>
</launch>
