"""`python -m morpheus_ray.bench` is `morpheus-ray run`, in the form that `ray job submit` can start."""

from morpheus_ray.cli import run_benchmark_command

if __name__ == "__main__":
    run_benchmark_command()
