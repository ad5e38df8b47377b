# Received signal strength, and the beam that it was measured on.
std_msgs/Header header
string uav
string station
uint64 sequence  # of the BeamCommand or PREPARE that set the beam; 0 if unknown
float64 rss_dbm
