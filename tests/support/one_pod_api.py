"""An API server with one pod and its log, for faults that a real one cannot be made to show."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from jobtape_archive.format.logs.stamps import stamp_at
from tests.support.pod_objects import api_pod
from tests.support.scripted_api import kubeconfig


class OnePodApi(ThreadingHTTPServer):
    """The pod is ml/train. Its container has been running since the server was made."""

    name = "ml"  # of the namespace, so that it can stand in for one

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.lines, self.log_requests = [], []
        self.failure = None  # (lines, text): no reply gets further than that before the text
        self.refuses_follows = self.exited = False
        self.token_file, self.kubeconfig = folder / "token", folder / "kubeconfig"
        self.token = "first"
        self.token_file.write_text(self.token)
        url = f"http://127.0.0.1:{self.server_port}"
        self.kubeconfig.write_text(json.dumps(kubeconfig(url, {"tokenFile": str(self.token_file)})))
        self.cuts = 0
        self._state = {"running": {"startedAt": _now()}}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        self.shutdown()
        self.server_close()

    def print(self, *lines):
        self.lines += [f"{stamp_at(time.time_ns())} {line}\n".encode() for line in lines]

    def exit(self):
        ending = {"exitCode": 0, "finishedAt": _now(), "containerID": "made-up://1"}
        self._state = {"terminated": self._state["running"] | ending}
        self.exited = True

    def cut(self):
        """End every watch and follow."""
        self.cuts += 1

    def pod(self):
        pod = api_pod(self._state, phase="Succeeded" if self.exited else "Running")
        pod["metadata"]["resourceVersion"] = str(1 + self.exited)
        return pod


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        api, url = self.server, urlsplit(self.path)
        query, self._cuts = dict(parse_qsl(url.query)), api.cuts
        with suppress(OSError):
            if self.headers["Authorization"] != f"Bearer {api.token}":
                self._reply({"message": "Unauthorized"}, 401)
            elif url.path.endswith("/log"):
                api.log_requests.append(query)
                self._log(query)
            elif "watch" in query:
                self._watch()
            elif url.path.endswith("/pods"):
                self._reply({"metadata": {"resourceVersion": "1"}, "items": [api.pod()]})
            else:
                self._reply(api.pod())

    def log_message(self, *_):
        pass

    def _reply(self, document=None, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode() if document else b"")

    def _goes_on(self):
        time.sleep(0.02)
        return self._cuts == self.server.cuts

    def _watch(self):
        self._reply()
        while not self.server.exited:
            if not self._goes_on():
                return
        self.wfile.write(json.dumps({"type": "MODIFIED", "object": self.server.pod()}).encode())
        self.wfile.write(b"\n")

    def _log(self, query):
        api, follow = self.server, "follow" in query
        self._reply()
        at = max(len(api.lines) - int(query.get("tailLines", 10**9)), 0)
        if follow and api.refuses_follows:
            self.wfile.write(b"failed to create fsnotify watcher: too many open files")
            return
        while True:
            exited, (readable, error) = api.exited, api.failure or (None, b"")
            lines = api.lines[at:readable]
            self.wfile.write((b"".join(lines) + error)[: int(query.get("limitBytes", 10**9))])
            at += len(lines)
            if error or exited or not follow or not self._goes_on():
                return


def _now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
