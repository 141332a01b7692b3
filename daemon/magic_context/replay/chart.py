"""Context size over time, drawn with block characters."""

from collections.abc import Sequence

from rich.text import Text

from magic_context.base.phrases import plural
from magic_context.transcript.text import compact

HEIGHT = 10
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def _columns(sizes: Sequence[int], width: int) -> list[int]:
    edges = [len(sizes) * column // width for column in range(width + 1)]
    return [max(sizes[edges[column] : max(edges[column + 1], edges[column] + 1)]) for column in range(width)]


def chart(ours: Sequence[int], host: Sequence[int], width: int) -> Text:
    width = max(10, min(width - 10, 100))
    top = max(*ours, *host, 1)
    text = Text()
    for row in range(HEIGHT - 1, -1, -1):
        label = compact(top * (row + 1) / HEIGHT) if (row + 1) % (HEIGHT // 2) == 0 else ""
        text.append(f"{label:>7} │", "dim")
        for mine, theirs in zip(_columns(ours, width), _columns(host, width), strict=True):
            eighths = min(8, round((mine * HEIGHT / top - row) * 8))
            if eighths > 0:
                text.append(_EIGHTHS[eighths], "green")
            else:
                text.append("░" if theirs * HEIGHT / top > row + 0.5 else " ", "dim")
        text.append("\n")
    text.append(f"{0:>7} └{'─' * width}\n{'':9}", "dim")
    text.append("█", "green")
    text.append(f" with Magic Context   ░ the host alone   ({plural(len(ours), 'request')})", "dim")
    return text
