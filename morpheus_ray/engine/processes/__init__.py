"""What changes the state as time passes. Each process emits its own code, and the scheduler calls it."""
