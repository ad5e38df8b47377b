# The beam that a station is to hold on one UAV.
std_msgs/Header header
string uav
string station
# Rises with each new beam of this UAV, across stations and controller restarts.
# A repeat with the same number only extends the expiry.
uint64 sequence
# The station switches the beam off at this time unless it hears more.
builtin_interfaces/Time expiry
# One weight for each element, in Sionna RT's order, with norm at most 1.
# On /<station>/applied, no weights means that the beam was switched off.
float64[] weights_re
float64[] weights_im
