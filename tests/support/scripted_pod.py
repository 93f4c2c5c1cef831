"""A pod of the in-memory API server, whose life the test plays in the kubelet's place.

pod = api_server.create_pod("train").start()
pod.print("step 1")
pod.delete(grace=30)  # it is told to end,
pod.exit(143)         # does so,
pod.remove()          # and is gone
"""

from contextlib import contextmanager
from datetime import timedelta

from jobtape_archive.common import clock
from jobtape_archive.format.logs.stamps import stamp_at

_LOST = {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}


class NoLogError(Exception):
    """The kubelet has no log to give, and answers 400."""


class Log:
    """What one instance of a container printed. Set these for faults of the node:

    failure       (lines, text): no reply gets further than that many lines before the text
    follow_error  the text that a request to follow gets, in place of the log
    """

    def __init__(self):
        self.lines, self.has_ended = [], False
        self.failure = self.follow_error = None
        self._followers = []

    def add(self, line):
        self.lines.append(b"%s %s\n" % (stamp_at(clock.timestamp_ns()).encode(), line))
        for stream in self._followers:
            stream.send(self.lines[-1])

    def end(self):
        self.has_ended = True
        for stream in self._followers:
            stream.close()

    def read(self, tail=None):
        first = 0 if tail is None else max(len(self.lines) - tail, 0)
        readable, error = self.failure or (None, b"")
        return b"".join(self.lines[first:readable]) + error

    @contextmanager
    def followed(self, stream, tail):
        stream.send(self.follow_error or self.read(tail))
        if self.has_ended or self.failure or self.follow_error:
            stream.close()
        self._followers.append(stream)
        try:
            yield
        finally:
            self._followers.remove(stream)


class ScriptedPod:
    """Each method changes `object` and stores it. One that takes a container means `main`."""

    def __init__(self, server, pod):
        self.object = pod
        self.name, self.uid = pod["metadata"]["name"], pod["metadata"]["uid"]
        self._server = server
        self._statuses = {
            each["name"]: {
                "name": each["name"],
                "restartCount": 0,
                "state": {"waiting": {"reason": "ContainerCreating"}},
            }
            for each in pod["spec"]["containers"]
        }
        self._logs = {}  # by container ID

    def start(self, *containers):
        """Start these containers, or all. One that has run before is restarted."""
        for name in containers or self._statuses:
            status = self._statuses[name]
            status["restartCount"] += "containerID" in status
            status["containerID"] = f"containerd://{self.uid}-{name}-{status['restartCount']}"
            status["state"] = {"running": {"startedAt": rfc3339()}}
            self._logs[status["containerID"]] = Log()
            self._server.report_event(self.object, "Started", f"Started container {name}")
        return self._report()

    def print(self, *lines, container="main"):
        """Add lines to the log. Each is bytes, or else is printed as text."""
        log = self._logs[self._statuses[container]["containerID"]]
        for line in lines:
            log.add(line if isinstance(line, bytes) else str(line).encode())
        return self

    def exit(self, code=0, container="main", reason=None):
        """End the container. If the pod's policy restarts it, it waits for `start`."""
        status, policy = self._statuses[container], self.object["spec"]["restartPolicy"]
        ending = {"exitCode": code, "reason": reason or ("Error" if code else "Completed")}
        ending |= {"finishedAt": rfc3339(), "containerID": status["containerID"]}
        status["state"] = {"terminated": status["state"]["running"] | ending}
        restarts = policy == "Always" or (policy == "OnFailure" and code)
        if restarts and not self._is_being_ended:
            status["lastState"] = status["state"]
            status["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
        self._logs[status["containerID"]].end()
        return self._report()

    def block(self, reason, message, container="main"):
        """Keep the container from starting."""
        self._statuses[container]["state"] = {"waiting": {"reason": reason, "message": message}}
        return self._report()

    def evict(self, message):
        """Begin an eviction by the kubelet. The status tells of it with the container's end."""
        self.object["status"] |= {"reason": "Evicted", "message": message}
        self._server.report_event(self.object, "Evicted", message, "Warning")
        return self

    def lose(self, container="main"):
        """Remove the container before its exit is read, so that the kubelet makes up a status."""
        status = self._statuses[container]
        self._logs[status.pop("containerID")].end()
        status.update(state=_LOST, lastState=_LOST)
        status["restartCount"] += "deletionTimestamp" not in self.object["metadata"]
        return self._report()

    def relabel(self, labels):
        self.object["metadata"]["labels"] = labels
        self._server.update(self.object)
        return self

    def delete(self, grace=30):
        """Mark the pod for deletion. Its containers run on until `exit`, and it until `remove`."""
        self.object["metadata"]["deletionTimestamp"] = rfc3339(grace)
        self.object["metadata"]["deletionGracePeriodSeconds"] = grace
        self._server.update(self.object)
        return self

    def remove(self):
        """Take the pod out of the cluster, and its logs with it."""
        for log in self._logs.values():
            log.end()
        self._server.remove(self.object)

    def log(self, container="main", previous=False):
        """Return the log that the kubelet would serve. Raises NoLogError where it would refuse."""
        status, named = self._statuses[container], f'container "{container}" in pod "{self.name}"'
        last = status.get("lastState", {}).get("terminated", {}).get("containerID")
        if found := self._logs.get(last if previous else status.get("containerID")):
            return found
        if previous:
            raise NoLogError(f"previous terminated {named} not found")
        if waiting := status["state"].get("waiting"):
            raise NoLogError(f"{named} is waiting to start: {waiting['reason']}")
        raise NoLogError(f"{named} is terminated")

    @property
    def _is_being_ended(self):
        return "deletionTimestamp" in self.object["metadata"] or "reason" in self.object["status"]

    def _report(self):
        statuses = list(self._statuses.values())
        exits = [each["state"].get("terminated") for each in statuses]
        if all(exits):
            has_failed = (
                any(each["exitCode"] for each in exits) or "reason" in self.object["status"]
            )
            phase = "Failed" if has_failed else "Succeeded"
        else:
            phase = "Running" if self._logs else "Pending"
        self.object["status"] |= {"phase": phase, "containerStatuses": statuses}
        self._server.update(self.object)
        return self


def rfc3339(seconds_from_now=0):
    """Return a time as the API server writes it, in whole seconds."""
    return f"{clock.now() + timedelta(seconds=seconds_from_now):%Y-%m-%dT%H:%M:%SZ}"
