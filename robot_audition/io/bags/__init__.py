"""Readers and writers of rosbags, without ROS."""
