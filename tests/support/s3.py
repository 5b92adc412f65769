"""A private S3 server on loopback."""

import os
import sys
import urllib.request
from xml.etree import ElementTree

from .processes import Process, free_port


class S3(Process):
    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
        variables = os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}
        super().__init__(command, port, folder / "s3.log", env=variables)

    def make_bucket(self, name):
        urllib.request.urlopen(urllib.request.Request(f"{self.url}/{name}", method="PUT")).close()

    def keys(self, bucket):
        with urllib.request.urlopen(f"{self.url}/{bucket}?list-type=2") as answer:
            return [key.text for key in ElementTree.parse(answer).iterfind(".//{*}Key")]
