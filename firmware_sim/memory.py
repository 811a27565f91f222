"""Places for a graph's tensors in one scratch memory, which they share whenever their lives do not overlap."""

from dataclasses import dataclass
from itertools import product


@dataclass
class _Tensor:
    size: int
    first: int  # the first and the last operator during which it must be kept
    last: int
    outermost: str  # the tensor that it lies in, or itself
    offset: int = 0


class Memory:
    def __init__(self) -> None:
        self._tensors: dict[str, _Tensor] = {}

    def add(self, name: str, size: int, time: int) -> None:
        self._tensors[name] = _Tensor(size, time, time, name)

    def use(self, name: str, time: int) -> None:
        self._tensors[name].last = time

    def nest(self, inner: str, outer: str, offset: int) -> bool:
        """Put one tensor inside a new one, unless it already lies in one. The rest of that is free until it is made."""
        if self._tensors[inner].outermost != inner:
            return False
        for each in self._within(inner):
            each.outermost, each.offset = outer, each.offset + offset
        return True

    def places(self) -> tuple[dict[str, int], int]:
        """Each tensor's, and the size of all. The largest go first, each as low as it fits, at an even place."""
        found: dict[str, int] = {}
        tensors = self._tensors
        for name in sorted(
            (name for name in tensors if tensors[name].outermost == name), key=lambda n: -tensors[n].size
        ):
            placed = [each for each in tensors.values() if each.outermost in found]
            barred = sorted(
                (start - own.offset - own.size, start + other.size - own.offset)
                for own, other in product(self._within(name), placed)
                if other.first <= own.last and own.first <= other.last
                for start in [found[other.outermost] + other.offset]
            )
            found[name] = 0
            for above, below in barred:
                if above < found[name] < below:
                    found[name] = below + below % 2
        places = {name: found[each.outermost] + each.offset for name, each in tensors.items()}
        return places, max(places[name] + each.size for name, each in tensors.items())

    def _within(self, name: str) -> list[_Tensor]:
        return [each for each in self._tensors.values() if each.outermost == name]
