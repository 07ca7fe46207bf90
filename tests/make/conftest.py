import os
import subprocess
import sys

import pytest

from tests.helpers import free_port
from tests.servers import listening, wait_for


@pytest.fixture(scope="module")
def s3():
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        settings = {"ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy", "DEFAULT_REGION": "us-east-1"}
        settings |= {"EC2_METADATA_DISABLED": "true", "ENDPOINT_URL": f"http://127.0.0.1:{port}"}
        for name, value in (settings | {"CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull}).items():
            patch.setenv(f"AWS_{name}", value)
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            wait_for(lambda: listening(port), server)
            import s3fs

            s3fs.S3FileSystem.clear_instance_cache()  # An earlier module's client has the address of its own server.
            filesystem = s3fs.S3FileSystem(endpoint_url=settings["ENDPOINT_URL"], use_listings_cache=False)
            filesystem.mkdir("bucket")
            yield filesystem
        finally:
            server.kill()
            server.wait()
