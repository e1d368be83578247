"""Conversion between ROS messages and tracker inputs and outputs, without ROS."""
