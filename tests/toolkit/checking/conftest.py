import pytest

from morpheus_ray.engine.native.cache import kernel_library


@pytest.fixture(scope="package", autouse=True)
def kernels():
    """A check never compiles them, and does less without them."""
    kernel_library()
