# Four UAVs shared between two controllers, which may run on different machines.
name: fleet
origin: {lat: 47.397742, lon: 8.545594, alt_amsl_m: 488}
area: {size_m: 256, cell_m: 4, min_up_m: 20, max_up_m: 60}
stations:
  - {id: west, position: {east_m: -100, north_m: 0, up_m: 10}, heading_deg: 90}
  - {id: east, position: {east_m: 100, north_m: 0, up_m: 10}, heading_deg: 270}
uavs:
  - {id: u1, controller: red}
  - {id: u2, controller: red}
  - {id: u3, controller: blue}
  - {id: u4, controller: blue}
