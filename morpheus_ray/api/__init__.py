"""Loading and simulating models from Python. `morpheus_ray` itself exports what users need of this."""
