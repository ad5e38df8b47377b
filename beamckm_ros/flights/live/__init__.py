"""What a flying UAV tells the nodes, and what they tell its modem. Nothing here imports ROS."""
