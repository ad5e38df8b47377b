"""BeamCKMDiff: a latent diffusion model of the channel map for one beam."""
