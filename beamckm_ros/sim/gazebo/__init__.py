"""A site as a Gazebo world, and missions flown in it."""
