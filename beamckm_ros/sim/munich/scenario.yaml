# One UAV circles the town hall, just above the roofs.
truth: truth.safetensors
credit: "Buildings © OpenStreetMap contributors (ODbL), from the Munich scene in Sionna RT"
routes:
  - uav: u1
    speed_mps: 15
    waypoints_m:
      - [-120, -110, 37]
      - [-85, 20, 37]
      - [-90, 150, 37]
      - [60, 170, 37]
      - [160, 60, 37]
      - [150, -110, 37]
