"""Places for a graph's tensors in one scratch memory, which they share whenever their lives do not overlap."""

from dataclasses import dataclass


@dataclass
class _Block:
    size: int
    first: int  # the first and the last operator during which it must be kept
    last: int


class Memory:
    def __init__(self) -> None:
        self._blocks: dict[str, _Block] = {}
        self._nested: dict[str, tuple[str, int]] = {}  # a tensor that lies inside another, and its offset there

    def add(self, name: str, size: int, time: int) -> None:
        self._blocks[name] = _Block(size, time, time)

    def use(self, name: str, time: int) -> None:
        self._blocks[self._outermost(name)[0]].last = time

    def nest(self, inner: str, outer: str, offset: int) -> bool:
        """Put one tensor inside another, unless it already lies in one."""
        if inner in self._nested:
            return False
        self._nested[inner] = outer, offset
        self._blocks[outer].first = min(self._blocks[outer].first, self._blocks.pop(inner).first)
        return True

    def places(self) -> tuple[dict[str, int], int]:
        """Each tensor's, and the size of all. The largest go first, each as low as it fits, at an even place."""
        found: dict[str, int] = {}
        for name, block in sorted(self._blocks.items(), key=lambda item: -item[1].size):
            place = 0
            for other in sorted(found, key=found.__getitem__):
                taken = self._blocks[other]
                if taken.first <= block.last and block.first <= taken.last and found[other] < place + block.size:
                    place = max(place, found[other] + taken.size + taken.size % 2)
            found[name] = place
        size = max(found[name] + block.size for name, block in self._blocks.items())
        for name in self._nested:
            outer, offset = self._outermost(name)
            found[name] = found[outer] + offset
        return found, size

    def _outermost(self, name: str) -> tuple[str, int]:
        total = 0
        while name in self._nested:
            name, offset = self._nested[name]
            total += offset
        return name, total
