import pytest
import torch


@pytest.fixture(autouse=True)
def one_thread():
    """PyTorch's threads spin while they wait, which is slow where other tests fill the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
