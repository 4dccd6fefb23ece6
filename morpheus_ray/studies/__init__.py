"""Many runs of one model on the simulation workers: sweeps and fits."""
