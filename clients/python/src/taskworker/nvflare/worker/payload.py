"""A task or a result in a zip file. FOBS would copy a model twice, so its arrays are streamed."""

import copy
import sys
from typing import Any
from zipfile import ZipFile

import numpy as np
from nvflare.fuel.utils import fobs

_INDEX, _ARRAYS = ".index", ".arrays"
_Keys = list[Any]  # From the top of a value down to one of its arrays.


def write_payload(archive: ZipFile, name: str, value: object) -> None:
    found: list[tuple[_Keys, Any]] = []
    _dump(archive, name, _without_arrays(value, [], found))
    index = []
    with archive.open(name + _ARRAYS, "w", force_zip64=True) as member:
        for keys, array in found:
            is_tensor = not isinstance(array, np.ndarray)
            index.append([keys, [str(array.dtype), list(array.shape)] if is_tensor else None])
            plain = _bytes_of(array) if is_tensor else array
            np.lib.format.write_array(member, plain, allow_pickle=False)
    _dump(archive, name + _INDEX, index)


def read_payload(archive: ZipFile, name: str) -> Any:
    value = _load(archive, name)
    if name + _INDEX in archive.namelist():
        with archive.open(name + _ARRAYS) as member:
            for (*parents, key), tensor in _load(archive, name + _INDEX):
                array = np.lib.format.read_array(member, allow_pickle=False)
                container = value
                for parent in parents:
                    container = container[parent]
                container[key] = _tensor_of(array, *tensor) if tensor else array
    return value


def _without_arrays(value: Any, keys: _Keys, found: list[tuple[_Keys, Any]]) -> Any:
    if isinstance(value, dict | list):
        rest = copy.copy(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            rest[key] = _without_arrays(item, [*keys, key], found)
        return rest
    torch = sys.modules.get("torch")
    is_tensor = torch and isinstance(value, torch.Tensor) and value.layout == torch.strided
    if type(value) is np.ndarray or (is_tensor and value.numel()):
        found.append((keys, value))
        return None
    return value


def _bytes_of(tensor: Any) -> Any:
    """NumPy lacks some of PyTorch's types, such as bfloat16."""
    import torch

    return tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()


def _tensor_of(content: Any, dtype: str, shape: list[int]) -> Any:
    import torch

    kind = getattr(torch, dtype.removeprefix("torch."))
    return torch.from_numpy(content).view(kind).reshape(shape)


def _dump(archive: ZipFile, name: str, value: object) -> None:
    with archive.open(name, "w", force_zip64=True) as member:
        fobs.dump(value, member)


def _load(archive: ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        return fobs.load(member)
