"""What to do after the provider has refused a session's request.

    A refusal that we can explain is mended: the next view has fewer tokens, fewer images or other reasoning.
    One that we cannot explain is tried once more, since it may have been a passing fault.
    If neither helps, we step aside: the host sends its own request, and its own recovery applies.

If the host's own request is refused as well, our view was not the cause, and we come back at once. If it is accepted,
we come back at a later prompt, and wait longer each time that this happens again.
"""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from magic_context.daemon import Daemon, Service
from magic_context.planner.situation import Mend

MOST_MENDS = 3  # in a row
_GROWTH = 4  # of the number of prompts for which we stay aside


class Recovery(Struct, frozen=True):
    model: str
    mend: Mend = ""  # what the next view must put right
    refusals: int = 0  # in a row, since we last stepped aside or came back
    unexplained: int = 0  # of those
    stepped_aside: bool = False
    signed_through: int = 0  # reasoning up to this ordinal followed requests other than the host's present one
    prompts_to_wait: int = 0  # before we come back; 0 until the host's own request has been accepted
    times: int = 0  # how often the host's own request was accepted, since our view last was
    blameless: bool = False  # the host's own request was refused too, so stepping aside again is no use
    came_back: bool = False  # and no view has been planned since

    def step_aside(self, head: int) -> "Recovery":
        return Recovery(self.model, stepped_aside=True, signed_through=head, times=self.times)

    def come_back(self, blameless: bool = False) -> "Recovery":
        return Recovery(self.model, times=self.times, blameless=blameless, came_back=True)

    def accepted(self) -> "Recovery":
        if not self.stepped_aside:
            return Recovery(self.model)
        if self.prompts_to_wait:
            return replace(self, refusals=0)
        return replace(self, refusals=0, prompts_to_wait=_GROWTH**self.times, times=self.times + 1)

    def prompted(self) -> "Recovery":
        if self.prompts_to_wait == 1:
            return self.come_back()
        return replace(self, prompts_to_wait=max(0, self.prompts_to_wait - 1))


class Next(NamedTuple):
    recovery: Recovery
    retry: bool


def after_refusal(recovery: Recovery, mend: Mend, overflow: bool, head: int, may_repeat: bool) -> Next:
    """`mend` is empty for a refusal that no view of ours is known to mend."""
    counted = replace(
        recovery, mend=mend, refusals=recovery.refusals + 1, unexplained=recovery.unexplained + (not mend)
    )
    if recovery.stepped_aside:
        return _after_the_hosts_own(counted, overflow, head)
    if mend and counted.refusals <= MOST_MENDS:
        return Next(counted, True)
    if recovery.blameless:
        return Next(counted, False)
    if not mend and counted.unexplained == 1:
        return Next(counted, may_repeat)
    # After overflows that shrinking did not mend, the host's longer list is no use until the host has compacted it.
    return Next(counted.step_aside(head), not (mend and overflow))


def _after_the_hosts_own(counted: Recovery, overflow: bool, head: int) -> Next:
    if counted.mend == "reasoning" and counted.refusals <= MOST_MENDS:
        return Next(replace(counted, signed_through=head), True)
    if overflow and counted.refusals == 1:
        return Next(counted, False)  # the host compacts
    return Next(counted.come_back(blameless=not overflow), False)


class Report(NamedTuple):
    """A failure as the host gave it, kept in case the host later says that it was an overflow."""

    error: str
    status: int
    before: Recovery


@dataclass
class Standing:
    recovery: Recovery
    report: Report | None = None  # about the request that was prepared last


class Recoveries(Service):
    """Kept apart from the sessions in memory, since a host that is run once for each prompt leaves in between."""

    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._by_session: dict[int, Standing] = {}

    def of(self, session: int, model: str) -> Standing:
        """Another model makes a fresh start."""
        standing = self._by_session.setdefault(session, Standing(Recovery(model)))
        if standing.recovery.model != model:
            standing.recovery, standing.report = Recovery(model, came_back=standing.recovery.stepped_aside), None
        return standing

    def for_request(self, session: int, model: str, is_prompt: bool) -> Recovery:
        """What a request that is being prepared must take into account. The one after it need not."""
        standing = self.of(session, model)
        recovery = standing.recovery.prompted() if is_prompt else standing.recovery
        standing.recovery, standing.report = replace(recovery, mend="", came_back=False), None
        return recovery

    def stepped_aside(self, session: int) -> bool:
        return session in self._by_session and self._by_session[session].recovery.stepped_aside

    def come_back(self, session: int) -> None:
        if self.stepped_aside(session):
            self._by_session[session].recovery = self._by_session[session].recovery.come_back()
