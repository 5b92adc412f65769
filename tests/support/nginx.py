"""Real nginx, with the configuration in deploy/."""

import re
import shutil
from pathlib import Path

from .processes import Process, free_port

DEPLOY = Path(__file__).parents[2] / "deploy"


class Nginx(Process):
    def __init__(self, folder, node_ports):
        """Changes only the addresses, and where nginx keeps its files."""
        program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
        assert program, "nginx is not installed: run `make test`"
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"

        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        places = "".join(f"{kind}_temp_path nginx-{kind};" for kind in kinds)
        text = (DEPLOY / "nginx.conf").read_text()
        text = text.replace("listen 8080", f"listen 127.0.0.1:{port}")
        text = text.replace("\nhttp {", "\nhttp {" + places)
        nodes = "".join(rf"server 127.0.0.1:{node_port}\1" for node_port in node_ports)
        (folder / "nginx.conf").write_text(
            re.sub(r"server node1:8080(.*;)\s*server node2:8080\1", nodes, text)
        )

        command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        directives = "daemon off; pid nginx.pid; error_log stderr;"
        super().__init__([*command, "-g", directives], port, folder / "nginx.log")
