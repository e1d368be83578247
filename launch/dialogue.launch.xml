<launch>
  <!-- Who said what, from where and to whom: the tracker with utterances, and the transcriber.
       It also takes the arguments of robot.launch.xml. See docs/ros.md. -->
  <arg name="transcribe" default="true" description="Run Whisper on each utterance"/>
  <arg name="whisper_model" default="" description="A Whisper model's hub name or directory"/>
  <arg name="language" default="" description="The spoken language's code, such as en"/>
  <arg name="look_prefers_facing" default="true" description="Look at those who face the robot"/>

  <include file="$(find-pkg-share robot_audition)/launch/robot.launch.xml">
    <arg name="separate" value="true"/>
  </include>
</launch>
