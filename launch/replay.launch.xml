<launch>
  <!-- Plays a recording to the speaker tracker. It also takes the arguments of robot.launch.xml. -->
  <arg name="recording" description="A bag or an audio file"/>
  <arg name="pose" default="" description="A pose table for an audio file"/>
  <arg name="audio_topic" default="" description="The bag's audio topic, if it has several"/>
  <arg name="pose_topic" default="" description="The bag's head pose topic, if it has several"/>
  <arg name="speed" default="1.0" description="Seconds of the recording in each second"/>
  <arg name="loop" default="false" description="Start again at the end"/>
  <arg name="rviz" default="false" description="Open RViz"/>

  <include file="$(find-pkg-share robot_audition)/launch/robot.launch.xml">
    <arg name="use_sim_time" value="true"/>
  </include>

  <node pkg="robot_audition" exec="play" name="play" namespace="$(var namespace)" output="screen"
        on_exit="shutdown">
    <param name="recording" value="$(var recording)" type="str"/>
    <param name="pose" value="$(var pose)" type="str"/>
    <param name="audio_topic" value="$(var audio_topic)" type="str"/>
    <param name="pose_topic" value="$(var pose_topic)" type="str"/>
    <param name="scene" value="$(var scene '')" type="str"/>
    <param name="speed" value="$(var speed)"/>
    <param name="loop" value="$(var loop)"/>
    <remap from="audio" to="$(var audio)"/>
    <remap from="audio_info" to="$(var audio_info)"/>
    <remap from="imu" to="$(var imu)"/>
    <remap from="joint_states" to="$(var joint_states)"/>
    <remap from="head_pose" to="$(var head_pose)"/>
    <remap from="odom" to="$(var odom)"/>
    <remap from="robot_speaking" to="$(var robot_speaking)"/>
    <remap from="playback" to="$(var playback)"/>
    <remap from="playback_info" to="$(var playback_info)"/>
    <remap from="/tf" to="$(var tf)"/>
    <remap from="/tf_static" to="$(var tf)_static"/>
  </node>
</launch>
