"""Where things are in a pod's folder, which is `PodInfo.folder`."""

import secrets

from jobtape_archive.common import clock


def pod_key(pod: str) -> str:
    return f"{pod}/pod.json"


def writers_folder(pod: str) -> str:
    return f"{pod}/writers"


def writer_key(pod: str, writer: str) -> str:
    return f"{writers_folder(pod)}/{writer}.json"


def logs_folder(pod: str) -> str:
    return f"{pod}/logs"


def is_logs_folder(folder: str) -> bool:
    return folder.count("/") == 4 and is_of_a_log(folder)


def is_of_a_log(key: str) -> bool:
    """Tell whether this is the key of a log's segment or pack, which is never written again."""
    return key.split("/", 5)[2:5:2] == ["pods", "logs"]


def chain_folder(pod: str, container: str, instance: int, writer: str) -> str:
    return f"{logs_folder(pod)}/{container}/{instance}/{writer}"


def new_writer_id(kind: str) -> str:
    return f"{kind}-{clock.now():%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
