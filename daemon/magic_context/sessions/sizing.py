"""How our token counts compare with the provider's. Its usage reports teach us that."""

from msgspec import Struct
from msgspec.structs import replace

ASSUMED_UNSEEN = 4000  # until the provider reports
LEAST_SCALE, MOST_SCALE = 0.5, 3.0  # a report outside these is a running total, or otherwise not this prompt's size


class Sizing(Struct, frozen=True, omit_defaults=True):
    size: int = 0  # of the last request, in our tokens
    window: int = 0
    scale: float = 0.0  # the provider's tokens per token of ours, once it has reported
    unseen: int = 0  # tokens of the fixed prompt that the host does not show us

    def for_request(self, same_model: bool, partial: bool) -> "Sizing":
        """`partial` says that the host cannot show all of its fixed prompt."""
        if same_model and self.scale:
            return self
        return replace(self, scale=0, unseen=ASSUMED_UNSEEN if partial else 0)

    def with_unseen_measured(self, reported: int, assumed_scale: float) -> "Sizing":
        """The first report tells how much of the fixed prompt the host did not show."""
        if self.scale or not self.unseen:
            return self
        seen = self.size - self.unseen
        unseen = max(1, round(reported / assumed_scale) - seen)
        return replace(self, unseen=unseen, size=seen + unseen)

    def believes(self, reported: int) -> bool:
        return LEAST_SCALE <= reported / max(self.size, 1) <= MOST_SCALE

    def calibrated(self, reported: int) -> "Sizing":
        if not self.believes(reported):
            return self
        scale = reported / max(self.size, 1)
        # Growth is believed at once; a fall may be one request with unusual content.
        return replace(self, scale=max(scale, (scale + (self.scale or scale)) / 2))
