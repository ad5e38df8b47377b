# One step of a handover. It is repeated until a HandoverStatus answers it or it expires.
uint8 PREPARE=1  # to the target station: switch this beam on
uint8 SWITCH=2   # to the UAV: move to the target
uint8 RELEASE=3  # to the source station: switch off every beam up to this sequence number

std_msgs/Header header
string uav
string station  # the target; in RELEASE, the station that is to let go
uint64 sequence
builtin_interfaces/Time expiry
uint8 step
# The target's ready-made beam; PREPARE only.
float64[] weights_re
float64[] weights_im
