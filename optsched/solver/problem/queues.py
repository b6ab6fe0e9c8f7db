"""A region with queues as problems without any: one that bounds it, and one for each order of the queues' users."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec import structs

from optsched.core.pressure import binding_limits
from optsched.core.region import CarriedEdge, Edge, Instruction, Loop, Region, Timing
from optsched.solver.problem.arrays import chain
from optsched.solver.problem.problem import Problem, problem_of
from optsched.solver.problem.resources import Cliques, Rooms
from optsched.timing.hazards import Ints

MOST_ORDERED = 600  # users of one server; the pairs of more would take too long
MOST_HOLDS = 3  # different ones, that get a clique each
DEEPEST_ROOM = 32  # a state of the search keeps a time for each place
AnyEdge = TypeVar("AnyEdge", Edge, CarriedEdge)


class Server(NamedTuple):
    """Takes some instructions in the order of their issue, each for its hold.

    A queue that drains more slowly than its unit serves is two of these: one gives results, and one makes room.
    """

    name: str
    hold: Ints  # by instruction; 0 for those that do not use it
    gives_results: bool
    depth: int  # 0 if it never holds up issue
    longest_wait: int  # from an issue to its turn


def servers_of(region: Region) -> Iterator[Server]:
    for unit, queue in region.queues.items():
        hold = np.array([timing.queued.get(unit, 0) for timing in region.timings], np.int64)
        can_fill, backlog = int(np.count_nonzero(hold)) > queue.depth, int(np.sort(hold)[-queue.depth :].sum())
        if backlog:
            yield Server(unit, hold, True, queue.depth * (can_fill and queue.sharers == 1), backlog)
        if can_fill and queue.sharers > 1:
            yield Server(f"{unit} queue", hold * queue.sharers, False, queue.depth, backlog * queue.sharers)


class Unfolded:
    """A relaxation in which each turn at a server is an instruction of its own, which needs no port.

    It follows its owner, holds the server, and goes before what awaits the result. Turns keep the order of issue only
    where the edges decide it. A queue's depth stays, as `Rooms`. An iteration leaves nothing in the queues.

    A turn can come after the end of the pass, so every length here is `offset` cycles too long.
    """

    def __init__(self, region: Region) -> None:
        servers = list(servers_of(region))
        self._given, self._servers = region, [each for each in servers if each.gives_results]
        uses = np.array([np.ones(region.size, np.int64), *(server.hold for server in self._servers)]).T
        self._owner, self._role = uses.nonzero()  # 0 for the owner itself, and k for its turn at the k-th server
        self.is_original = self._role == 0
        self._node = np.cumsum(uses > 0).reshape(uses.shape) - 1  # by owner and role
        ends = self._ends()
        self.offset = max(0, -int(ends.min()))
        self.region = self._unfolded()
        problem = replace(problem_of(self.region, binding_limits(region)), tail=ends + self.offset, offset=self.offset)
        self.problem = _with_rooms(problem, problem.kind[self.is_original], [each for each in servers if each.depth])

    def orders_of(self, order: Ints) -> tuple[Ints, Ints]:
        """An order of this problem as the region's, and the place of each instruction's first turn, or its own."""
        place, first_turn = np.argsort(order), np.minimum(self._node[:, 0] + 1, self._node[:, -1])
        return np.argsort(place[self._node[:, 0]]), place[first_turn]

    def with_turns(self, order: Ints, issue: Ints) -> Ints:
        """A schedule of the region as an order of this problem."""
        cycle = issue[self._owner]
        for role, server in enumerate(self._servers, 1):
            users, ahead = _line(server, order)
            cycle[self._node[users, role]] = ahead + np.maximum.accumulate(issue[users] - ahead)
        return np.lexsort((self._role, np.argsort(order)[self._owner], cycle))

    def _ends(self) -> Ints:
        """The least time from each to the end of the pass, or to the next iteration. It may be negative."""
        loop = self._given.loop
        own = np.array([each.issue + loop.branch if loop else each.span for each in self._given.timings])
        turns = (own - each.longest_wait if loop else each.hold for each in self._servers)
        ends: Ints = np.array([own, *turns])[self._role, self._owner]
        return ends

    def _unfolded(self) -> Region:
        given, node = self._given, self._node.tolist()
        instructions = [given.instructions[i] for i in self._owner.tolist()]
        edges = [each for edge in given.edges for each in self._moved(edge)]
        carried = [each for edge in (given.loop or Loop()).carried for each in self._moved(edge)]
        for role, server in enumerate(self._servers, 1):
            for i in np.flatnonzero(server.hold).tolist():
                turn = Timing("none", 0, 0, {server.name: int(server.hold[i])})
                instructions[node[i][role]] = Instruction(given.instructions[i].op, timing=turn)
                edges.append(Edge(node[i][0], node[i][role], "order", 0))
            edges += (Edge(node[a][role], node[b][role], "order", 0) for a, b in _sure_to_follow(given, server))
        longer = tuple(each._replace(latency=each.latency + each.distance * self.offset) for each in carried)
        loop = given.loop and structs.replace(given.loop, carried=longer)
        return given.replace(instructions=tuple(instructions), edges=tuple(edges), loop=loop, queues={})

    def _moved(self, edge: AnyEdge) -> Iterator[AnyEdge]:
        """From its source's issue, or from the turns whose result it awaits. No other turn is long after the issue."""
        sources, after = self._node[edge.before].tolist(), int(self._node[edge.after, 0])
        awaits = self._given.timings[edge.before].is_awaited_by(edge.latency)
        if not awaits:
            yield edge._replace(before=sources[0], after=after)
        for source, server in zip(sources[1:], self._servers, strict=True):
            latency = edge.latency - (0 if awaits else server.longest_wait)
            if server.hold[edge.before] and latency > 0:
                yield edge._replace(before=source, after=after, latency=latency)


def _with_rooms(problem: Problem, kind: Ints, servers: list[Server]) -> Problem:
    """The problem with these servers' depths, both as the rule itself and as cliques. `kind` is by instruction.

    A user's hold ends within `depth` + 1 holds of its issue, so it claims the server for some part of that time. Long
    holds blunt that, so it is also said with all holds cut down to each of the shorter ones.
    """
    hold, claims = np.zeros((len(problem.gap), len(servers)), np.int64), [np.stack(problem.cliques)]
    for room, server in enumerate(servers):
        hold[kind, room] = server.hold
        for most in np.unique(server.hold[server.hold > 0])[-MOST_HOLDS:]:
            work, stay = np.minimum(hold[:, [room]], most), np.sort(np.minimum(server.hold, most))[-server.depth - 1 :]
            claims.append(np.stack([work, np.zeros_like(work), stay.sum() * (work > 0)]))
    depth = np.array([server.depth for server in servers], np.int64)
    # A queue that empties as fast as its unit serves seldom holds up more than the results do.
    is_kept = np.array([each.depth <= DEEPEST_ROOM and not each.gives_results for each in servers], np.bool_)
    rooms = Rooms(np.ascontiguousarray(hold[:, is_kept]), depth[is_kept])
    return replace(problem, cliques=Cliques(*np.concatenate(claims, axis=2)), rooms=rooms)


def _sure_to_follow(region: Region, server: Server) -> Iterator[tuple[int, int]]:
    """The pairs of its users that a path of edges leads between, with no third on any. Sets of users are bits."""
    users = np.flatnonzero(server.hold).tolist()
    bit = {user: 1 << number for number, user in enumerate(users)}
    ancestors, remote = [0] * region.size, [0] * region.size
    for i, edges in enumerate(region.edges_into if len(users) <= MOST_ORDERED else ()):
        for before, *_ in edges:
            ancestors[i] |= ancestors[before] | bit.get(before, 0)
            remote[i] |= ancestors[before] if before in bit else remote[before]
        if i in bit and (nearest := ancestors[i] & ~remote[i]):
            yield from ((user, i) for user in users if nearest & bit[user])


def _line(server: Server, order: Ints) -> tuple[Ints, Ints]:
    """Its users in this order, and the holds of all that are ahead of each."""
    users = order[server.hold[order] > 0]
    return users, np.cumsum(server.hold[users]) - server.hold[users]


class FixedTurns:
    """Once the order of a queue's users is fixed, all that it does can be said with edges.

    A turn comes no sooner than any earlier user's issue, plus the holds from there on.
    """

    def __init__(self, region: Region, problem: Problem, carried: Ints | None) -> None:
        """`problem` and `carried` are the region's, without its queues."""
        self._problem, self._carried, self._servers = problem, carried, list(servers_of(region))
        edges = (*(CarriedEdge(*each, 0) for each in region.edges), *(region.loop or Loop()).carried)
        awaiting = [(a, b, wait, laps) for a, b, _, wait, laps in edges if region.timings[a].is_awaited_by(wait)]
        self._awaiting = np.array(awaiting, np.int64).reshape(-1, 4)

    def of(self, order: Ints) -> tuple[Problem, Ints | None]:
        """The problem and its carried edges, with each queue used as in this order. Instruction k is order[k]."""
        tail, number, found = self._problem.tail.copy(), np.argsort(order), [np.zeros((0, 4), np.int64)]
        for server in self._servers:
            users, ahead = _line(server, order)
            work, (turn, waiter, latency, laps) = server.hold.sum(), self._waits(server, users, ahead).T[:, :, None]
            between = (ahead[turn] - ahead) % work
            columns = np.broadcast_arrays(users, waiter, between + latency, laps + (np.arange(len(users)) > turn))
            found += [np.stack(columns, axis=-1).reshape(-1, 4), np.pad(chain(users), ((0, 0), (0, 1)))]
            if server.gives_results and self._carried is None:
                tail[users] = np.maximum(tail[users], work - ahead)
        edges = np.concatenate(found)
        problem = replace(self._problem, tail=tail).with_edges(edges[edges[:, 3] == 0, :3]).renumbered(order)
        if self._carried is None:
            return problem, None
        carried = np.concatenate([self._carried, edges[edges[:, 3] > 0]])
        return problem, np.column_stack([number[carried[:, :2]], carried[:, 2:]])

    def _waits(self, server: Server, users: Ints, ahead: Ints) -> Ints:
        """Rows of a turn, an instruction that waits for it, the latency and the distance. Each waits for its last."""
        turn_of = np.full(self._problem.size, -1)
        turn_of[users] = np.arange(len(users))
        results = np.column_stack([turn_of[self._awaiting[:, 0]], self._awaiting[:, 1:]])
        results = results[(results[:, 0] >= 0) & server.gives_results]
        turn, waiter, latency, laps = results.T
        latest_first = np.argsort(laps * server.hold.sum() - ahead[turn] - latency)
        results = results[latest_first[np.unique(waiter[latest_first], return_index=True)[1]]]
        earlier = np.arange(len(users)) - server.depth
        room = np.column_stack([earlier % len(users), users, np.zeros_like(users), earlier < 0])
        return np.concatenate([results, room]) if server.depth else results
