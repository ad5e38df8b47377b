"""Base stations: what one accepts, and the driver that puts it on the air."""
