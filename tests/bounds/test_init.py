import subprocess
import sys


def test_bounds_and_stored_certificates_need_no_jax():
    code = "import sys, pbcurl.store.folder, pbcurl.certify.claims; print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
