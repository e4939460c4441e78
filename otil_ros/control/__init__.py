"""What may be sent to a robot, and when. Nothing here needs ROS."""
