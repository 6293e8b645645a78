import json

import numpy as np

from pbcurl.certify.certificate import FORMAT
from pbcurl.cli import main
from tests.cli.conftest import contents
from tests.helpers import blobs, certificate_of, refusal, train_arguments


def test_certify_changes_only_delta(moved):
    before = contents(moved)
    for delta in "0.05", "1e-2":
        main(["certify", f"run={moved}", f"delta={delta}"])
    after = contents(moved)
    assert after.pop("certificate-delta-0.05.json") == before["certificate.json"]
    stricter = json.loads(after.pop("certificate-delta-0.01.json"))
    assert after == before
    assert sum(claim["delta"] for claim in stricter["claims"]) <= stricter["delta"] == 0.01
    for old, new in zip(certificate_of(moved)["claims"], stricter["claims"], strict=True):
        assert new["bound"] > old["bound"]
        assert all(
            new[key] == old[key]
            for key in ("estimate", "statistics", "divergence", "m", "parameters")
        )
    assert "takes only" in refusal(["certify", f"run={moved}", "seed=2"])
    assert "delta must be" in refusal(["certify", f"run={moved}", "delta=small"])


def test_certify_cannot_be_steered_by_editing_the_run(moved):
    config = moved / "config.yaml"
    config.write_text(config.read_text().replace("b: 2", "b: 3"))
    assert "altered. config.yaml has been changed: b" in refusal(["certify", f"run={moved}"])


def test_changed_data_is_refused_by_fingerprint(moved):
    np.savez("other.npz", **dict(zip("xy", blobs(seed=5), strict=True)))
    assert "fingerprint" in refusal(["certify", f"run={moved}", "data.path=other.npz"])
    assert "fingerprint" in refusal(train_arguments("other.npz", moved))


def test_damaged_and_newer_files_are_named(moved):
    (moved / "draw.safetensors").write_bytes(b"half")
    assert "draw.safetensors is missing or damaged" in refusal(["certify", f"run={moved}"])
    (moved / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    assert "Upgrade" in refusal(["certify", f"run={moved}"])
