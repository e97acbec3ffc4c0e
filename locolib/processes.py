"""Working as one of the several processes that `torchrun` starts. Outside `joined`, a process is alone."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import TypeVar

import torch
from torch import Tensor, distributed

from locolib.errors import InputError

T = TypeVar("T")


def count() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def rank() -> int:
    """From 0. The first process speaks and writes for all."""
    return distributed.get_rank() if count() > 1 else 0


@contextmanager
def joined(device: str) -> Iterator[None]:
    """Meet the launcher's other processes, if there are any. On "cuda", each takes a GPU of its own."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "RANK" not in os.environ:
        yield
        return
    if device != "cpu":
        index = int(os.environ["LOCAL_RANK"])
        if device != "cuda" or index >= torch.cuda.device_count():
            raise InputError("Each process needs its own GPU: start one for each, and give no GPU's number.")
        torch.cuda.set_device(index)
    distributed.init_process_group("gloo" if device == "cpu" else "cpu:gloo,cuda:nccl")
    with ExitStack() as stack:
        stack.callback(distributed.destroy_process_group)
        if rank() > 0:
            stack.enter_context(redirect_stdout(io.StringIO()))
            stack.enter_context(redirect_stderr(io.StringIO()))
        yield


def share_of(batch: int) -> slice:
    """This process's rows. They come in twos, as some losses pair one half of a batch with the other."""
    edges = [2 * (batch // 2 * index // count()) for index in range(count())] + [batch]
    return slice(edges[rank()], edges[rank() + 1])


def summed(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Each tensor added up over all the processes, in one message."""
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    pieces = flat.split([tensor.numel() for tensor in tensors])
    return [piece.view(tensor.shape) for piece, tensor in zip(pieces, tensors, strict=True)]


def follow_first(tensors: Sequence[Tensor], value: T) -> T:
    """Overwrite the tensors with the first process's, and return its `value`."""
    for tensor in tensors:
        packed = tensor.contiguous()
        distributed.broadcast(packed, 0)
        tensor.copy_(packed)
    values = [value]
    distributed.broadcast_object_list(values, 0)
    return values[0]
