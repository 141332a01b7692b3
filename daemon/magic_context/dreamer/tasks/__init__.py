"""One module per task. They run in this order, so that curate tidies what verify has made true."""

from magic_context.dreamer.tasks import curate, evaluate_smart_notes, promote_primers, refresh_primers, verify

TASKS = {
    module.TASK.name: module.TASK for module in (evaluate_smart_notes, verify, curate, promote_primers, refresh_primers)
}
