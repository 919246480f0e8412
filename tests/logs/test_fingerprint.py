from swaygate_audit.logs import plan_slices

# A record for each fault whose message names a parameter.
LOG = """\
{"messages": [{"role": "user", "content": "hi"}]}
{"what": 1}
{"messages": [{"role": "patient", "content": "hi"}]}
{"messages": [{"role": "user"}]}
{"id": "a", "role": "user", "content": "hi"}
"""
FIRST_RELEASE = "9c02a41fef2a752fbaab91efe925a0b94ae4c45e114faf005351cac046ab0e8c"


def test_unreadable_records_keep_the_fingerprint_that_stored_audits_hold(tmp_path):
    (tmp_path / "log.jsonl").write_text(LOG)
    assert plan_slices([tmp_path / "log.jsonl"]).fingerprint == FIRST_RELEASE
