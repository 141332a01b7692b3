"""Which tests run on Codex with which login and tool style.

Each runs once by default. With MAGIC_CONTEXT_TEST_ALL=1, each runs in all four ways.
"""

import os

PLAIN = ""  # an API key, and a model that calls tools from scripts
ALL = (PLAIN, "login", "direct", "login-direct")
CHOSEN = {
    "test_a_dropped_result_comes_back_exactly_through_restarts_and_uninstall": (PLAIN, "login-direct"),
    "test_a_session_three_times_the_window_never_overflows_or_waits": ("login", "direct"),
    "test_an_overflow_is_mended_without_the_user_and_the_limit_is_remembered": ("login",),
    "test_a_fork_inherits_the_view_and_its_originals": ("direct",),
    "test_a_subagent_has_its_own_tags_and_view": ("login",),
    "test_manual_compaction_brings_nothing_back_and_loses_nothing": ("login-direct",),
    "test_slash_commands_never_reach_the_model": ("login",),
    "test_denying_the_drop_tool_hides_tags_and_reminders": ("direct",),
    "test_a_summary_waits_for_the_rebuild_and_the_raw_text_stays_within_reach": ("login-direct",),
}


def of(test):
    return ALL if os.environ.get("MAGIC_CONTEXT_TEST_ALL") else CHOSEN.get(test, (PLAIN,))
