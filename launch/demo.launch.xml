<launch>
  <!-- A simulated scene, played in a loop. It also takes the arguments of robot.launch.xml. -->
  <arg name="scene" default="meeting" description="meeting, driving or dialogue"/>
  <arg name="rviz" default="false" description="Open RViz"/>

  <include file="$(find-pkg-share robot_audition)/launch/replay.launch.xml">
    <arg name="recording" value=""/>
    <arg name="loop" value="true"/>
  </include>
</launch>
