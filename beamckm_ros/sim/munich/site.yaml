# Munich's old town, with four stations on 8 m poles between buildings twice as tall.
# The buildings are © OpenStreetMap contributors, under the ODbL.
name: Munich
origin: {lat: 48.13805, lon: 11.57583, alt_amsl_m: 519}  # to within tens of metres
buildings: buildings.geojson
area: {size_m: 512, cell_m: 4, min_up_m: 28, max_up_m: 48}
carrier_hz: 2.4e9
noise_dbm: -87
stations:
  - {id: southwest, position: {east_m: -150, north_m: -58, up_m: 8}, heading_deg: 70}
  - {id: northwest, position: {east_m: -114, north_m: 162, up_m: 8}, heading_deg: 135}
  - {id: northeast, position: {east_m: 150, north_m: 172, up_m: 8}, heading_deg: 220}
  - {id: southeast, position: {east_m: 112, north_m: -160, up_m: 8}, heading_deg: 335}
uavs:
  - {id: u1}
