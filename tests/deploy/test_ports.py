import subprocess
import sys

from tests.support.servers import ROOT, free_port, listening


def test_a_port_that_nobody_listens_on_yet_is_not_given_to_another_process():
    port = free_port()
    assert not listening(port)
    script = f"from tests.support.servers import free_port; free_port([{port}])"
    other = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert "every block of ports is reserved" in other.stderr
