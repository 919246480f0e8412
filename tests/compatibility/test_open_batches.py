"""batches.json keeps its field names, so that a run begun by either release can be collected."""

import json

from swaygate_audit.jobs.checkpoints import open_checkpoints
from swaygate_audit.jobs.store import DiskStore
from swaygate_audit.pipeline.engines.batch.submissions import Submissions


def test_open_batches_are_read_and_written_as_first_released(tmp_path):
    batch = {"role": "judge", "tag": "ab", "size": 2, "schemas": [], "left_out": [], "made": 1.0}
    batch |= {"not_before": 0, "file": None, "id": None, "strangers": ["b1"], "collected": False}
    saved = json.dumps({"format_version": 1, "batches": [batch]}).encode()
    with open_checkpoints(DiskStore(tmp_path), {}) as checkpoints:
        checkpoints.write("batches.json", saved)
        submissions = Submissions(checkpoints)
        assert submissions.open[0].other_batches == ["b1"]
        checkpoints.remove("batches.json")
        submissions.save()
        assert checkpoints.read("batches.json") == saved
