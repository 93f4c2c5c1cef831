"""An API server in memory, for tests of the recorders that need no kubelet.

It answers over loopback on the test's own event loop, so the real client is used, and it works
under `virtual_clock`. The test plays the part of the kubelet; see `scripted_pod.py`.
"""

import asyncio
import copy
import json
import re
from contextlib import suppress

import pytest
from aiohttp import web

from tests.support.pod_objects import uid_of
from tests.support.scripted_api import kubeconfig
from tests.support.scripted_pod import NoLogError, ScriptedPod, rfc3339

NAMESPACE = "ml"

_KINDS = {
    "/api/v1": ("Pod", "Service", "Event"),
    "/apis/batch/v1": ("Job", "CronJob"),
    "/apis/apps/v1": ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"),
    "/apis/ray.io/v1": ("RayCluster", "RayJob"),
}
_PATH = re.compile(
    r"(?P<root>/api/v1|/apis/[\w.]+/v1)(/namespaces/(?P<namespace>[^/]+))?"
    r"(/(?P<resource>\w+)(/(?P<name>[^/]+)(?P<log>/log)?)?)?"
)
_BOOKMARK_SECONDS = 60


class Stream:
    """An open watch or followed log."""

    def __init__(self, request):
        self.is_follow = request.path.endswith("/log")
        self.is_frozen = False
        self._transport, self._chunks = request.transport, asyncio.Queue()

    def send(self, chunk):
        if chunk and not self.is_frozen:
            self._chunks.put_nowait(chunk)

    def close(self):
        """End the reply in good order, as if there were no more to say."""
        if not self.is_frozen:
            self._chunks.put_nowait(b"")

    def cut(self):
        """Break the connection."""
        self._transport.abort()

    def freeze(self):
        """Send nothing more, and leave the connection open."""
        self.is_frozen = True

    def __aiter__(self):
        return self

    async def __anext__(self):
        if chunk := await self._chunks.get():
            return chunk
        raise StopAsyncIteration


class ApiServer:
    """Serves get, list and watch of a few kinds, and the logs of pods. Set these for faults:

    token      the only one that is accepted; the client reads its own from `token_file`
    forbidden  pairs such as ("pods/log", "ml"), for which the answer is 403
    is_down    every new request loses its connection; `disturb` ends those under way
    """

    def __init__(self, folder):
        self.kubeconfig, self.token_file = folder / "kubeconfig", folder / "token"
        self.token, self.forbidden, self.is_down = "first", set(), False
        self.requests = []
        self.streams = []
        self._objects = {}  # by resource, namespace and name
        self._pods = {}  # by UID
        self._history = []  # (before, after); the resource version is its length
        self._watchers = []
        self._oldest_version = 0

    async def __aenter__(self):
        app = web.Application()
        app.router.add_get("/{path:.*}", self._answer)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.token_file.write_text(self.token)
        user = {"tokenFile": str(self.token_file)}
        self.kubeconfig.write_text(json.dumps(kubeconfig(url, user, namespace=NAMESPACE)))
        return self

    async def __aexit__(self, *_):
        self.disturb("cut")
        await self._runner.cleanup()

    def create(self, kind, name, *, namespace=NAMESPACE, labels=None, owner=None, **fields):
        """Add an object, and return it. `owner` is the object that controls it."""
        is_reused = any(after and after["metadata"]["name"] == name for _, after in self._history)
        metadata = {"name": name, "namespace": namespace, "labels": labels or {}}
        metadata["uid"] = uid_of(f"{name}.{len(self._history)}" if is_reused else name)
        metadata["creationTimestamp"] = rfc3339()
        if owner:
            metadata["ownerReferences"] = [_reference(owner) | {"controller": True}]
        made = {"apiVersion": _api_version(kind), "kind": kind, "metadata": metadata, **fields}
        self.update(made)
        return made

    def create_pod(self, name="train", containers=("main",), *, spec=None, **metadata):
        """Add a pod that is on the node `n1` and has yet to start, and return its script."""
        specs = [{"name": each, "image": "trainer:1"} for each in containers]
        spec = {"restartPolicy": "Never", "nodeName": "n1", "containers": specs} | (spec or {})
        made = self.create("Pod", name, spec=spec, status={"phase": "Pending"}, **metadata)
        pod = self._pods[made["metadata"]["uid"]] = ScriptedPod(self, made)
        return pod

    def report_event(self, about, reason, message="", kind="Normal"):
        """Add an event about an object, or count it again, and return it."""
        namespace, name = about["metadata"]["namespace"], f"{about['metadata']['name']}.{reason}"
        now, name = rfc3339(), name.lower()
        if known := self._objects.get(("events", namespace, name)):
            event = copy.deepcopy(known) | {"count": known["count"] + 1, "lastTimestamp": now}
            self.update(event)
            return event
        fields = {"involvedObject": _reference(about), "reason": reason, "message": message}
        fields |= {"type": kind, "count": 1, "firstTimestamp": now, "lastTimestamp": now}
        return self.create("Event", name, namespace=namespace, **fields)

    def update(self, changed):
        """Store an object as it now is, and tell the watches."""
        changed["metadata"]["resourceVersion"] = str(len(self._history) + 1)
        key = _key(changed)
        before, self._objects[key] = self._objects.get(key), copy.deepcopy(changed)
        self._announce(before, self._objects[key])

    def remove(self, gone):
        """Take an object away, and tell the watches."""
        self._announce(self._objects.pop(_key(gone)), None)

    def disturb(self, how, streams=None):
        """`cut`, `close` or `freeze` these streams, or all that are open. Later ones work."""
        for stream in list(self.streams if streams is None else streams):
            getattr(stream, how)()

    def compact(self):
        """Forget the history, so that a watch from an earlier version gets 410."""
        self._oldest_version = len(self._history)

    @property
    def follows(self):
        """The followed logs that are open."""
        return [stream for stream in self.streams if stream.is_follow]

    @property
    def log_requests(self):
        """The parameters of each request for a log so far."""
        return [request.query for request in self.requests if request.path.endswith("/log")]

    def _announce(self, before, after):
        self._history.append((before, after))
        for tell in self._watchers:
            tell(len(self._history))

    async def _answer(self, request):
        if self.is_down:
            request.transport.abort()
            return web.Response()
        self.requests.append(request)
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return _refusal(401, "Unauthorized")
        path = _PATH.fullmatch(request.path)
        kinds = {_resource(kind): kind for kind in _KINDS.get(path and path["root"], ())}
        if kinds and not path["resource"]:
            listed = [{"name": name, "kind": kinds[name], "namespaced": True} for name in kinds]
            return web.json_response({"resources": listed})
        if not kinds or path["resource"] not in kinds:
            return _refusal(404, "the server could not find the requested resource")
        resource, namespace, name = path.group("resource", "namespace", "name")
        if (right := resource + (path["log"] or ""), namespace) in self.forbidden:
            verb = "get" if name else "watch" if "watch" in request.query else "list"
            words = f'cannot {verb} resource "{right}" in API group "" in the namespace'
            return _refusal(403, f'{resource} is forbidden: User "test" {words} "{namespace}"')
        if not name:
            return await self._list(request, kinds[resource], namespace)
        if not (found := self._objects.get((resource, namespace, name))):
            return _refusal(404, f'{resource} "{name}" not found')
        if path["log"]:
            return await self._log(request, self._pods[found["metadata"]["uid"]])
        return web.json_response(found)

    async def _list(self, request, kind, namespace):
        try:
            selects = _selector(kind, namespace, request.query)
        except ValueError as error:
            return _refusal(400, str(error))
        if "watch" in request.query:
            return await self._watch(request, selects)
        items = [self._objects[key] for key in sorted(self._objects) if selects(self._objects[key])]
        metadata = {"resourceVersion": str(len(self._history))}
        listed = {"kind": f"{kind}List", "apiVersion": _api_version(kind), "metadata": metadata}
        return web.json_response(listed | {"items": items})

    async def _watch(self, request, selects):
        stream, since = Stream(request), int(request.query["resourceVersion"])

        def send(change, item):
            stream.send(json.dumps({"type": change, "object": item}).encode() + b"\n")

        def tell(version):
            before, after = self._history[version - 1]
            if selects(after):
                send("MODIFIED" if selects(before) else "ADDED", after)
            elif selects(before):
                metadata = before["metadata"] | {"resourceVersion": str(version)}
                send("DELETED", before | {"metadata": metadata})

        async def send_bookmarks():
            for _ in range(int(request.query["timeoutSeconds"]) // _BOOKMARK_SECONDS):
                await asyncio.sleep(_BOOKMARK_SECONDS)
                send("BOOKMARK", {"metadata": {"resourceVersion": str(len(self._history))}})
            stream.close()

        if since < self._oldest_version:
            send("ERROR", {"code": 410, "message": "too old resource version"})
            stream.close()
        for version in range(since + 1, len(self._history) + 1):
            tell(version)
        self._watchers.append(tell)
        bookmarks = asyncio.create_task(send_bookmarks())
        try:
            return await self._reply_with(request, stream)
        finally:
            bookmarks.cancel()
            self._watchers.remove(tell)

    async def _log(self, request, pod):
        query = request.query
        try:
            log = pod.log(query.get("container"), previous="previous" in query)
        except NoLogError as error:
            return _refusal(400, str(error))
        tail = int(query["tailLines"]) if "tailLines" in query else None
        if "follow" not in query:
            limit = int(query["limitBytes"]) if "limitBytes" in query else None
            return web.Response(body=log.read(tail)[:limit])
        with log.followed(stream := Stream(request), tail):
            return await self._reply_with(request, stream)

    async def _reply_with(self, request, stream):
        self.streams.append(stream)
        reply = web.StreamResponse()
        try:
            with suppress(ConnectionError):
                await reply.prepare(request)
                async for chunk in stream:
                    await reply.write(chunk)
            return reply
        finally:
            self.streams.remove(stream)


@pytest.fixture
async def api_server(tmp_path):
    async with ApiServer(tmp_path) as server:
        yield server


def _resource(kind):
    return f"{kind.lower()}s"


def _api_version(kind):
    return next(root for root, kinds in _KINDS.items() if kind in kinds).split("/", 2)[2]


def _key(item):
    return _resource(item["kind"]), item["metadata"]["namespace"], item["metadata"]["name"]


def _reference(item):
    names = {key: item["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], **names}


def _refusal(code, message):
    return web.json_response({"kind": "Status", "code": code, "message": message}, status=code)


def _selector(kind, namespace, query):
    """Return a test of whether a list holds an object. Raises ValueError for a bad selector."""
    labels = [_label_test(term) for term in _terms(query.get("labelSelector", ""))]
    fields = [term.split("=") for term in _terms(query.get("fieldSelector", ""))]

    def field(item, path):
        for key in path.split("."):
            item = (item or {}).get(key)
        return item

    def selects(item):
        return bool(
            item
            and item["kind"] == kind
            and namespace in (None, item["metadata"]["namespace"])
            and all(test(item["metadata"]["labels"]) for test in labels)
            and all(field(item, path) == value for path, value in fields)
        )

    return selects


def _terms(selector):
    return [term.strip() for term in re.split(r",(?![^(]*\))", selector) if term]


def _label_test(term):
    word = r"[\w./-]+"
    if found := re.fullmatch(rf"(!?)({word})", term):
        return lambda labels: (found[2] in labels) != bool(found[1])
    compared = rf"({word})(==?|!=)({word})|({word}) (in|notin) \(([^()]+)\)"
    if not (found := re.fullmatch(compared, term)):
        raise ValueError(f"unable to parse requirement: {term}")
    key, operator, values = filter(None, found.groups())
    values = [value.strip() for value in values.split(",")]
    return lambda labels: (labels.get(key) in values) != (operator in ("!=", "notin"))
