"""Which training pictures get another object of which class, one round after another."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from qlcore.inputs import Entry

USES_AT_HOME = 2
"""Edits of each picture that shows a class, for each edit of a picture that does not."""
PATIENCE = 20
"""A class is given up after so many tries in a row without a success."""


@dataclass(eq=False)
class Host:
    """A picture that objects are added to."""

    entry: Entry
    objects: Counter[str]
    rank: bytes
    tries: Counter[str] = field(default_factory=Counter)
    misses: Counter[str] = field(default_factory=Counter)


Try = tuple[Host, str]


def instances(entry: Entry) -> Counter[str]:
    return Counter(one.label for one in entry.boxes.objects if not one.crowd) if entry.boxes else Counter()


class Growth:
    """An edit is a new picture, so it brings the objects that its source had along with the one that it adds."""

    def __init__(self, training: Sequence[Entry], targets: Mapping[str, int], seed: int) -> None:
        self.targets = targets
        hosts = (
            Host(entry, instances(entry), hashlib.sha256(f"{seed} {entry.image}".encode(errors="replace")).digest())
            for entry in training
            if entry.boxes and not entry.boxes.fault
        )
        self._hosts = sorted(hosts, key=lambda host: host.rank)
        self.counts: Counter[str] = Counter()
        self._homes: dict[str, list[Host]] = defaultdict(list)
        for host in self._hosts:
            self.counts.update(host.objects)
            for label in host.objects:
                self._homes[label].append(host)
        self._in_vain: Counter[str] = Counter()

    def plan(self) -> list[Try]:
        """The edits that meet the targets if all succeed. One picture may be there more than once for a class."""
        expected, planned = self.counts.copy(), Counter[Host]()
        tries = []
        # The rarest class goes first, since its pictures may bring all that another lacks.
        for label in sorted(self.targets, key=lambda label: (expected[label] / self.targets[label], label)):
            if expected[label] >= self.targets[label] or self._in_vain[label] >= PATIENCE:
                continue
            for hosts in self._turns(label, planned):
                while hosts and (lacking := self.targets[label] - expected[label]) > 0:
                    host = hosts.pop()
                    if host.objects[label] >= lacking:  # The last one is that which overshoots least.
                        enough = (other for other in [host, *reversed(hosts)] if other.objects[label] + 1 >= lacking)
                        host = min(enough, key=lambda other: other.objects[label])
                    tries.append((host, label))
                    planned[host] += 1
                    expected.update(host.objects + Counter([label]))
                if expected[label] >= self.targets[label]:
                    break
        return tries

    def next_round(self) -> list[Try]:
        """A round has one seed, so a picture can be tried only once for each class."""
        return list(dict.fromkeys(self.plan()))

    def record(self, tries: Sequence[Try], results: Mapping[tuple[str, str], Sequence[str]]) -> None:
        """`results` has the labels of each usable edit, by its source's location and the class that it added."""
        gained = set()
        for host, label in tries:
            host.tries[label] += 1
            if (labels := results.get((host.entry.location, label))) is None:
                host.misses[label] += 1
                self._in_vain[label] += 1
            else:
                self.counts.update(labels)
                gained.add(label)
        for label in gained:
            self._in_vain[label] = 0

    def _turns(self, label: str, planned: Counter[Host]) -> Iterator[list[Host]]:
        """Lists of pictures, each with its best last. All that show the class are used before any is used again."""

        def is_hopeful(host: Host) -> bool:
            return host.misses[label] < 2 + (host.tries[label] - host.misses[label])

        def crowding(host: Host) -> int:
            """The objects that an edit would copy although no more of them are wanted."""
            return sum(many for other, many in host.objects.items() if other not in self.targets)

        def strangeness(host: Host) -> tuple[float, int]:
            share = len(host.objects.keys() - company) / max(len(host.objects), 1)
            return round(share, 1), host.tries.total() + planned[host]

        homes = sorted(filter(is_hopeful, self._homes[label]), key=crowding)
        company = {other for host in self._homes[label] for other in host.objects}
        strangers = None
        for turn in count():
            for use in range(turn * USES_AT_HOME, (turn + 1) * USES_AT_HOME):
                yield [host for host in reversed(homes) if host.tries[label] <= use]
            if strangers is None:
                hopeful = (host for host in self._hosts if label not in host.objects and is_hopeful(host))
                strangers = sorted(hopeful, key=lambda host: (*strangeness(host), crowding(host)))
            if not homes and not strangers:
                return
            yield [host for host in reversed(strangers) if host.tries[label] <= turn]
