"""Every number that steers the planner, with its unit and its reason. "Fitted" means chosen on recorded sessions."""

from typing import NamedTuple

from magic_context.config.context import Strategy


class Budget(NamedTuple):
    recent: int  # tokens of the newest steps, which stay as they are
    outlines: int  # tokens for the outlines of files that have left
    patience: float  # how many times longer an idle text is kept


class Squeeze(NamedTuple):
    """Shares of the usual budgets."""

    results: float
    others: float
    words: float  # the user's words and standing instructions go last


# What stays. All fitted.
STRATEGIES: dict[Strategy, Budget] = {
    "thrifty": Budget(2500, 3000, 0.4),
    "balanced": Budget(3000, 8000, 1.0),
    "generous": Budget(12_000, 16_000, 8.0),
}
INTERRUPTION = 100_000  # what the request that fetches a text again costs, in tokens carried for one request
SMALL_RESULT = 1000  # tokens; below this, size no longer says how long a text matters
# The chance that the agent needs an idle text again, weighted by how much a miss would harm it.
CHANCE_HIGH = 0.7  # the lines around its own edits, its own summaries, a file of instructions
CHANCE_USUAL = 0.15  # the rest of a file, a subagent's report, a fetched page
CHANCE_LOW = 0.03  # the output of a search or command
BACK_OFF = 1  # if the agent fetches again every file that leaves, texts are kept up to this many times longer
BRING_BACK_UNTIL = 0.38  # share of the first size limit; above it, a guess at the next file soon forces a rebuild
BRING_BACK_MOST = 45_000  # tokens; however large the window, every later request pays for such a guess
ANSWERS = 3  # the latest prompts that keep the whole answer before them

# Shares of the room, which is what the fixed prompt leaves under the first size limit.
SMALL_SHARE = 0.15  # at most, each: recent steps, outlines; and twice this for the user's words
LARGE_SHARE = 0.5  # at most: summaries

LONGEST_HOLD = 100  # replies after which the latest prompt is quoted in history, so that the host can cut its list
OUTLINE_STEPS = 200  # how far back outlines reach at most. Fitted
TURN_VISITS = 50  # a file's latest calls, which tell whether files are being changed in turn; older ones only cost time
NOTES_TOKENS = 1200  # of stripped reasoning that is quoted back: a few conclusions, not the search for them
BYTES_PER_TOKEN = 4  # of ordinary text and code

# When a rebuild pays.
LEAST_GAIN = 1000  # tokens; where rewriting is free, less is still not worth disturbing the model
REBUILD_FEE = 4000  # tokens: about what its summary costs, and the chance that the cache has lost what it counts on
HORIZON_STEPS = 50  # over which the saving is counted when we choose where a rebuild starts. Fitted
BETWEEN_TASKS = 0.6  # the share of its price at which a rebuild is made at a new prompt, where no reasoning is lost
WORTH_HIDING = 60  # tokens, about two placeholders; hiding a shorter result saves too little
TRUSTED_CACHE_LIFE = 0.9  # the share of a cache entry's life in which we count on it; the provider's clock is not ours
MOST_ANCHORS = 4  # cache entries that we keep alive; providers allow about as many marks
MOST_CACHE_ENTRIES = 60  # that we remember; OpenAI looks at its latest 80

# When a summary is asked for.
SUMMARY_LEAD = 0.9  # the share of a rebuild's price at which it is near enough to prepare for
LEAST_SUMMARY_STEPS = 6  # fewer say too little to summarise
MOST_SUMMARY_STEPS = 60  # more do not fit one short summary
DIGEST_AFTER_STEPS = 24  # steps that wait before code stands in for a historian that is not there

# Near the window. The first limit is the user's execute_threshold_percentage.
FORCE_SHARE = 0.85  # of the usable window: what the agent is using may go
CEILING_SHARE = 0.95  # of the usable window: texts are clipped. The rest is for our miscounting
SQUEEZES = (Squeeze(1, 1, 1), Squeeze(0.6, 1, 1), Squeeze(0.35, 0.5, 1), Squeeze(0.1, 0.2, 1), Squeeze(0, 0, 1))
LAST_RESORT = Squeeze(0, 0, 0.1)  # only where the request cannot fit even with its largest texts clipped
TEXT_LEFT = 0.7  # the share of the room under the second limit that may stay filled, so that relief lasts. Fitted
IMAGES_LEFT = 0.5  # the same for a limit on images or bytes
LEAST_RELIEF = 0.25  # share of the first limit; a rebuild that frees less would be repeated on every request
AFTER_OVERFLOW = 0.8  # the share of a refused request's size that the next one may have
HISTORY_HEADROOM = 0.7  # the share of its budget that shortened history fills, so that it need not be redone soon

# Reminding the agent to make room.
REMIND_FROM = 0.75  # share of the first limit
QUIET_STEPS = 30  # between two reminders, and within which the drop that one asks for must repay its rebuild
