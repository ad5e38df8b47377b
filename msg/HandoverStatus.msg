# The answer to a HandoverCommand, whose uav, station, sequence and step it repeats.
std_msgs/Header header
string uav
string station
uint64 sequence
uint8 step
bool accepted
string reason  # why not, if not accepted
