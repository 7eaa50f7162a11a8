"""Which kind an object is."""

import functools
import io
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

from .definitions import (
    Cached,
    Cell,
    Class,
    Descriptor,
    Function,
    Method,
    Module,
    Suspended,
    is_importable,
    named,
)
from .kind import Kind, Parts, Recipe
from .memory import Array, ArrayView, MappedFile, ObjectArray, owner_of
from .objects import OPEN_BASES, Enumeration, Frozen, Plain, Reduced, Sealed, View, Weak, Without
from .resources import Bar, CsvWriter, File, Muted, Prefetcher, Reporter
from .script import Script
from .tensors import Optimizer, Scripted, Storage, Tensor, TorchGenerator
from .threads import Condition, Guarded, Lock, Pool, Queue, Thread

# Immutable, and hold nothing that is not. A class stands for its subclasses.
_VALUES = {
    *(f"builtins.{name}" for name in ("NoneType", "int", "float", "complex", "str", "bytes")),
    *(f"builtins.{name}" for name in ("range", "slice", "ellipsis", "NotImplementedType", "code")),
    *(f"builtins.{name}_descriptor" for name in ("method", "wrapper", "getset", "member")),
    *(f"datetime.{name}" for name in ("date", "time", "timedelta", "tzinfo")),
    *(f"torch.{name}" for name in ("dtype", "device", "Size", "layout", "memory_format")),
    *("numpy.number", "numpy.bool", "numpy.bool_", "numpy.dtype", "numpy.ufunc"),
    *("pathlib.PurePath", "pathlib._local.PurePath", "enum.Enum", "re.Pattern", "uuid.UUID"),
    *("decimal.Decimal", "fractions.Fraction", "types.GenericAlias", "typing._Final"),
}
_REPORTERS = (
    *(
        "logging.",
        "loguru.",
        "rich.",
        "progressbar.",
        "matplotlib.",
        "psutil.",
        "requests.sessions",
    ),
    *("torch.utils.tensorboard.", "tensorboard.", "tensorboardX.", "torch.profiler."),
    *("wandb.", "mlflow.", "comet_ml.", "neptune.", "clearml.", "aim."),
    *("nvflare.client.api_context.", "nvflare.client.api_spec.", f"{Muted.__module__}.Muted"),
)
# They compute the same whatever they have done before.
_STATELESS = ("torch._dynamo.", "torch._inductor.", "random.SystemRandom", "os._Environ")
# Their objects are wholly in Python, and their rules for pickling leave state out.
_OPEN = ("torch", "pytorch_lightning.", "lightning", "nvflare.", "collections.", "sklearn.")
_THIN = ("builtins.", "itertools.", "_collections.", "collections.")
_BY_NAME: dict[str, Kind] = {
    "builtins.cell": Cell(),
    "builtins.generator": Suspended(),
    "builtins.enumerate": Enumeration(),
    **{
        f"{package}.{name}": Without(attribute)
        for package in ("pytorch_lightning", "lightning.pytorch")
        for name, attribute in (
            ("loops.fit_loop._FitLoop", "_data_fetcher"),
            ("loops.evaluation_loop._EvaluationLoop", "_data_fetcher"),
            ("loops.prediction_loop._PredictionLoop", "_data_fetcher"),
            ("overrides.distributed._IndexBatchSamplerWrapper", "_iterator"),
            ("utilities.combined_loader.CombinedLoader", "_iterator"),
        )
    },
    "builtins.frozenset": Frozen(ordered=False),
    "builtins.tuple": Frozen(ordered=True),
    "functools._lru_cache_wrapper": Cached(),
    "_csv.writer": CsvWriter(),
    "threading.Thread": Thread(),
    "threading.Condition": Condition(),
    **dict.fromkeys(("threading.Event", "threading.Semaphore"), Guarded()),
    "queue.Queue": Queue(),
    "tqdm.std.tqdm": Bar(),
    "torch.storage.UntypedStorage": Storage(),
    "torch._C.Generator": TorchGenerator(),
    "torch.utils.data.dataloader.DataLoader": Without("_iterator"),
    "torch.utils.data.dataloader._MultiProcessingDataLoaderIter": Prefetcher(),
    "torch.jit._script.RecursiveScriptModule": Without("forward"),
    "torch.ScriptModule": Scripted(),
    "torch.optim.optimizer.Optimizer": Optimizer(object),
    **dict.fromkeys(("functools.partial", "numpy.random._generator.Generator"), Reduced()),
    **dict.fromkeys(("_thread.lock", "_thread.RLock"), Lock()),
    **dict.fromkeys(("concurrent.futures._base.Executor", "multiprocessing.pool.Pool"), Pool()),
    **dict.fromkeys(
        (f"builtins.{name}" for name in ("property", "staticmethod", "classmethod")),
        Descriptor(),
    ),
    **dict.fromkeys(
        (f"builtins.{name}" for name in ("dict_keys", "dict_values", "dict_items", "mappingproxy")),
        View(),
    ),
}
_PLAIN = {base: Plain(base) for base in OPEN_BASES}
_SEALED, _TENSOR, _ARRAY, _VIEW = (
    Sealed(),
    Tensor(),
    Array(),
    ArrayView(),
)
_MODULE, _FUNCTION, _METHOD = Module(), Function(), Method()

Chooser = Callable[[Any], Kind | None]


class Global(Kind):
    """One of a library's own objects, such as a marker or the default generator."""

    def __init__(self, module: str, name: str) -> None:
        self._path = module, name

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return named, self._path


def _is_native(cls: type) -> bool:
    """Whether its objects have state in C."""
    methods = (types.WrapperDescriptorType, types.MethodDescriptorType)
    own = vars(cls)
    return cls.__basicsize__ > object.__basicsize__ and (
        not cls.__flags__ & 1 << 9  # Not made at run time.
        or isinstance(own.get("__new__"), types.BuiltinFunctionType)
        or any(type(part) in methods and part.__objclass__ is cls for part in own.values())
    )


class Catalog:
    def __init__(self, script: Script) -> None:
        self.value_types: set[type] = {type(None), bool, int, float, str, bytes}
        self._script = script
        self._class = Class(set(script.modules()))
        self._choosers: dict[type, Chooser] = {}
        self._globals: dict[str, dict[int, str]] = {}

    def kind_of(self, value: Any) -> Kind | None:
        """None for a value, or for what a library provides under a name."""
        cls = type(value)
        if cls not in self._choosers:
            self._choosers[cls] = self._chooser(cls, value)
        return self._choosers[cls](value)

    def _chooser(self, cls: type, example: Any) -> Chooser:
        names = [f"{base.__module__}.{base.__name__}" for base in cls.__mro__]
        own = self._script.owns(cls.__module__)
        if not _VALUES.isdisjoint(names):
            if own:
                return lambda _: _SEALED if "enum.Enum" not in names else None
            self.value_types.add(cls)
            return lambda _: None
        if issubclass(cls, types.ModuleType):
            return lambda module: _MODULE if self._script.owns(module.__name__) else None
        if issubclass(cls, type):
            return lambda value: None if self._is_provided(value) else self._class
        if cls in (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType):
            return lambda method: None if _is_unbound(method) else _METHOD
        if cls is types.FunctionType:
            return lambda value: None if self._is_provided(value) else _FUNCTION
        if cls is object:
            return lambda marker: self._marker(marker) or _PLAIN[object]
        if "torch.Tensor" in names:
            return _kind_of_tensor
        if names[0] in ("numpy.ndarray", "numpy.memmap"):
            return _kind_of_array
        kind = self._kind_of_class(cls, names, example, own=own)
        if own or cls.__module__ == "builtins":
            return lambda _: kind
        if callable(example) and hasattr(cls, "__get__"):  # A function in another guise.
            return lambda value: None if self._is_provided(value) else kind
        homes = ("sys",) if isinstance(kind, File) else (cls.__module__,)
        return lambda value: self._global(value, homes) or kind

    def _kind_of_class(self, cls: type, names: list[str], example: Any, *, own: bool) -> Kind:
        if known := next((_BY_NAME[name] for name in names if name in _BY_NAME), None):
            return known
        if cls is weakref.ref or cls in weakref.ProxyTypes:
            return Weak()
        if not own and any(name.startswith(_REPORTERS) for name in names):
            return Reporter()
        if names[0].startswith(_STATELESS) and "torch.nn.modules.module.Module" not in names:
            return Kind()
        if issubclass(cls, io.IOBase) and not own and cls not in (io.BytesIO, io.StringIO):
            return File()
        base = next(filter(_is_native, cls.__mro__), object)
        if base not in _PLAIN:
            is_thin = names[0].startswith(_THIN) and hasattr(cls, "__next__")
            return Reduced() if is_thin else _SEALED
        rules = ("__reduce__", "__reduce_ex__", "__getstate__")
        has_rules = any(rule in vars(c) for c in cls.__mro__ if c not in _PLAIN for rule in rules)
        is_open = own or any(name.startswith(_OPEN) for name in names)
        return _SEALED if has_rules and not is_open and _SEALED.mark(example) else _PLAIN[base]

    def _is_provided(self, value: Any) -> bool:
        module = getattr(value, "__module__", None)
        if module == "builtins":
            return True
        return not self._script.owns(module) and is_importable(value)

    def _global(self, value: object, homes: tuple[str, ...]) -> Kind | None:
        for home in homes:
            if home not in self._globals:
                found = getattr(sys.modules.get(home), "__dict__", {})
                self._globals[home] = {id(part): name for name, part in found.items()}
            name = self._globals[home].get(id(value))
            if name and vars(sys.modules[home]).get(name) is value:
                return Global(home, name)
        return None

    def _marker(self, marker: object) -> Kind | None:
        return self._global(marker, self._libraries)

    @functools.cached_property
    def _libraries(self) -> tuple[str, ...]:
        plain = (name for name, m in sys.modules.copy().items() if type(m) is types.ModuleType)
        return tuple(name for name in plain if not self._script.owns(name))


def _is_unbound(method: Any) -> bool:
    return method.__self__ is None or isinstance(method.__self__, types.ModuleType)


def _kind_of_array(array: Any) -> Kind:
    if array.dtype.hasobject:
        return ObjectArray() if array.dtype.kind == "O" else _SEALED
    if owner_of(array) is not None:
        return _VIEW
    return MappedFile() if getattr(array, "mode", None) == "r" else _ARRAY


def _kind_of_tensor(tensor: Any) -> Kind:
    torch = sys.modules["torch"]
    with torch._C.DisableTorchFunctionSubclass():
        is_special = tensor.is_quantized or tensor.is_nested or tensor.is_conj() or tensor.is_neg()
        is_dense = tensor.layout is torch.strided and not is_special
    wraps_others = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return _TENSOR if is_dense and not wraps_others else _SEALED
