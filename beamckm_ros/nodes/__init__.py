"""The ROS 2 nodes, and starting them. Importing this package loads no ROS library."""
