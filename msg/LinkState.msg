# The controller's view of one UAV's link. The UAV follows it when the two disagree.
string TRACKING="tracking"
string STALE="stale"      # no recent pose: the beam is a guess
string OUTSIDE="outside"  # beyond the mapped volume
string GONE="gone"        # silent for so long that its beam was given up

std_msgs/Header header
string uav
string station
uint64 sequence  # the newest number issued for this UAV
string state
float64 predicted_rss_dbm
# The handover under way; empty and 0 if there is none.
string target
uint64 handover_sequence
