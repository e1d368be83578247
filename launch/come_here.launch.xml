<launch>
  <!-- The tracker, and a node that sends Nav2 to a speaker when /come_here/start is called.
       It also takes the arguments of robot.launch.xml. See docs/ros.md. -->
  <arg name="goal_pose" default="goal_pose" description="The goal topic of Nav2's bt_navigator"/>
  <arg name="stop_distance_m" default="" description="The distance to keep from the speaker"/>
  <arg name="simulate" default="false" description="Simulate the base and a caller"/>

  <include file="$(find-pkg-share robot_audition)/launch/robot.launch.xml"/>

  <node pkg="robot_audition" exec="come_here" name="come_here" namespace="$(var namespace)"
        output="screen">
    <param name="stop_distance_m" value="$(var stop_distance_m)" type="str"/>
    <param name="parallax_leg_m" value="$(var parallax_leg_m '')" type="str"/>
    <param name="max_range_std_m" value="$(var max_range_std_m '')" type="str"/>
    <param name="timeout_s" value="$(var timeout_s '')" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param from="$(var params)"/>
    <remap from="odom" to="$(var odom)"/>
    <remap from="goal_pose" to="$(var goal_pose)"/>
  </node>

  <node pkg="robot_audition" exec="simulated_base" name="simulated_base"
        namespace="$(var namespace)" output="screen" on_exit="shutdown" if="$(var simulate)">
    <param name="caller_azimuth_deg" value="$(var caller_azimuth_deg '')" type="str"/>
    <param name="caller_distance_m" value="$(var caller_distance_m '')" type="str"/>
    <param name="speed" value="$(var speed '')" type="str"/>
    <param name="mics" value="$(var mics)" type="str"/>
    <remap from="audio" to="$(var audio)"/>
    <remap from="odom" to="$(var odom)"/>
    <remap from="goal_pose" to="$(var goal_pose)"/>
  </node>
</launch>
