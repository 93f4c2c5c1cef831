"""Plans the volumes that the sidecar needs: its own, the outputs, and a store on a claim."""

import posixpath
import re
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from jobtape.injection.pod.store_access import CA_FOLDER
from jobtape.injection.templates import Template
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.samples import SHARED_MEMORY

TMP = "/var/run/jobtape/tmp"
_POD = "/var/run/jobtape/pod"
STORE = "/var/run/jobtape/store"
CA_VOLUME, STORE_VOLUME = "jobtape-ca", "jobtape-store"
_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount"
_IMAGE_NEEDS = ["/opt/jobtape", "/usr/local/bin", "/usr/local/lib", "/usr/bin", "/usr/lib", "/lib"]
_IMAGE_NEEDS += ["/etc/ssl", "/var/run/jobtape", "/run/jobtape"]
_CONFIGURATION = {"configMap", "secret", "projected", "downwardAPI", "image"}
_SHORT_LIVED = {"emptyDir", "ephemeral", *_CONFIGURATION}


@dataclass
class Volumes:
    """Works out what to add to one pod. It changes nothing in the template."""

    template: Template
    main: Json
    job_mounts: list[Json]
    added: list[Json] = field(default_factory=list)
    added_to_main: list[Json] = field(default_factory=list)
    _mounts: dict[PurePosixPath, Json] = field(default_factory=dict)
    _read_only: set[PurePosixPath] = field(default_factory=set)

    def add_own(self) -> None:
        self._mount(self._add("jobtape-pod", downwardAPI=_downward("labels", "annotations")), _POD)
        # With a sizeLimit, a full spool would evict the pod.
        self._mount(self._add("jobtape-tmp", emptyDir={}), TMP)

    def add_token(self) -> None:
        """Mount a service account token, as the pod or its account may disable automounting."""
        sources = [
            {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}},
            {
                "configMap": {
                    "name": "kube-root-ca.crt",
                    "items": [{"key": "ca.crt", "path": "ca.crt"}],
                }
            },
            {"downwardAPI": _downward("namespace")},
        ]
        self._mount(self._add("jobtape-token", projected={"sources": sources}), _TOKEN)

    def add_store_ca(self, config_map: str) -> None:
        source = {"name": config_map, "optional": True}  # a missing one must not block the job
        self._mount(self._add(CA_VOLUME, configMap=source), CA_FOLDER)

    def add_outputs(self, outputs: list[str]) -> list[str]:
        """Share the outputs' folders with the sidecar, and return their absolute paths."""
        folders = [self._absolute(path) for path in outputs]
        for folder in sorted(folders):
            mount = _covering(folder, self.job_mounts + self.added_to_main)
            if mount is None:
                number = f"-{len(self.added_to_main) + 1}" if self.added_to_main else ""
                name = self._add(f"jobtape-outputs{number}", emptyDir={})
                self.added_to_main.append(mount := {"name": name, "mountPath": str(folder)})
            elif self._types(mount) & _CONFIGURATION:
                raise self.template.error(
                    f"the outputs {folder} are on the volume {mount['name']}, which the job cannot "
                    "write to. Choose another folder."
                )
            inside = [each for each in self.job_mounts if folder in _folder(each).parents]
            for each in [mount, *inside]:
                if not self._types(each) & _CONFIGURATION:  # never upload a Secret or ConfigMap
                    self._share(each)
                    self._read_only.add(_folder(each))
        return [str(folder) for folder in folders]

    def add_store(self, store: str) -> str:
        """Return the store as the sidecar sees it."""
        if store.startswith("pvc://"):
            return self._add_claim(store)
        if re.match(r"\w*[A-Z]\w*://|(s3|gs|gcs|az|abfs)://(/|$)", store):
            raise UsageError(
                "The store's URL needs a lower-case scheme and then a bucket, as in s3://runs. "
                "Check --store (or JOBTAPE_STORE), and any shell variable in its value."
            )
        if "://" in store and not store.startswith(("file://", "local://", "memory://")):
            return store
        folder = PurePosixPath(posixpath.normpath(re.sub("^(file|local)://", "", store)))
        mount = _covering(folder, self.job_mounts)
        if mount is None or self._types(mount) & _SHORT_LIVED:
            raise UsageError(
                f"The store {store} would vanish with the pod. Give --store (or JOBTAPE_STORE) a "
                "bucket such as s3://runs, a PersistentVolumeClaim as pvc://CLAIM, or a folder on "
                "a persistent volume."
            )
        self._share(mount)
        self._read_only.discard(_folder(mount))
        return str(folder)

    def mounts(self, *, may_write_outputs: bool) -> list[Json]:
        # The runtime has to make the mount point of an inner volume in the outer one.
        outer = {parent for folder in self._mounts for parent in folder.parents}
        read_only = set() if may_write_outputs else self._read_only - outer
        return [
            {**mount, "readOnly": True} if folder in read_only else dict(mount)
            for folder, mount in self._mounts.items()
        ]

    def shared_memory(self) -> list[Json]:
        """Return the mount by which the sidecar sees how full the job's own /dev/shm is."""
        return [
            {"name": mount["name"], "mountPath": SHARED_MEMORY, "readOnly": True}
            for mount in self.job_mounts
            if str(_folder(mount)) == SHARED_MEMORY
            and "emptyDir" in self._types(mount)
            and _folder(mount) not in self._mounts
        ][:1]

    def may_be_prepared_by(self, container: Json) -> bool:
        """Tell whether a container sees the folder above a `subPath` that the sidecar mounts.

        The kubelet makes a missing one as root, for the first container that mounts it.
        """
        return any(
            theirs.get("name") == ours["name"] and _sub_path(theirs) in _sub_path(ours).parents
            for ours in self._mounts.values()
            for theirs in container.get("volumeMounts") or []
            if not theirs.get("readOnly")
        )

    def variables(self) -> list[Json]:
        """Return the job's variables that a `subPathExpr` is made of."""
        wanted = " ".join(mount.get("subPathExpr") or "" for mount in self._mounts.values())
        found: list[Json] = []
        for variable in reversed(self.main.get("env") or []):
            if f"$({variable.get('name')})" in wanted:
                found.insert(0, deepcopy(variable))
                wanted = wanted.replace(f"$({variable['name']})", str(variable.get("value")))
        if "$(" in wanted:
            raise self.template.error(
                "the subPathExpr of the outputs' volume uses a variable that is not in the "
                "container's `env`, so the sidecar could not mount it. Move the variable there."
            )
        return found

    def _add_claim(self, store: str) -> str:
        claim, _, path = store.removeprefix("pvc://").partition("/")
        if not re.fullmatch(r"[a-z0-9][-a-z0-9.]*", claim) or ".." in path.split("/"):
            raise UsageError(f"The store {store} is not of the form pvc://CLAIM[/PATH].")
        # A pod that names one claim in two volumes may never start.
        for index, volume in enumerate(self.template.spec.get("volumes") or []):
            if dig(volume, "persistentVolumeClaim", "claimName") == claim:
                if volume["persistentVolumeClaim"].get("readOnly"):
                    problem = (
                        "this volume mounts the store's claim read-only. Choose another claim for "
                        "the store."
                    )
                    raise self.template.error(problem, "spec", "volumes", index)
                name = volume.get("name")
                break
        else:
            name = self._add(STORE_VOLUME, persistentVolumeClaim={"claimName": claim})
        self._mount(name, STORE)
        return str(PurePosixPath(STORE, path.strip("/")))

    def _absolute(self, path: str) -> PurePosixPath:
        if re.search(r"\*|, */", path):
            raise self.template.error(
                f"the outputs {path} must be one folder, not a pattern or a list. "
                "Repeat --outputs for more, and narrow them with --exclude."
            )
        folder = PurePosixPath(
            posixpath.normpath(posixpath.join(self.main.get("workingDir") or "", path))
        )
        if not folder.is_absolute() or ":" in path:
            raise self.template.error(
                f"the outputs {path} must be an absolute path in the job's container, with no "
                "colon. A relative path works only if the container sets workingDir."
            )
        return PurePosixPath("/", *folder.parts[1:])

    def _add(self, name: str, **source: Json) -> str:
        for index, volume in enumerate(self.template.spec.get("volumes") or []):
            if volume.get("name") == name:
                problem = f"the sidecar needs the volume name {name}. Rename this volume."
                raise self.template.error(problem, "spec", "volumes", index)
        self.added.append({"name": name, **source})
        return name

    def _mount(self, name: str, folder: str) -> None:
        self._mounts[PurePosixPath(folder)] = {"name": name, "mountPath": folder}

    def _share(self, mount: Json) -> None:
        if any(PurePosixPath(needed).is_relative_to(_folder(mount)) for needed in _IMAGE_NEEDS):
            raise self.template.error(
                f"a volume at {_folder(mount)} would hide the sidecar's own program. "
                "Mount it at a folder of its own, such as /outputs."
            )
        kept = ("name", "mountPath", "subPath", "subPathExpr")
        self._mounts[_folder(mount)] = {key: mount[key] for key in kept if key in mount}

    def _types(self, mount: Json) -> set[str]:
        """Return the keys of a mount's volume, or none if a controller adds the volume later."""
        volumes = [*(self.template.spec.get("volumes") or []), *self.added]
        return {key for each in volumes if each.get("name") == mount.get("name") for key in each}


def _folder(mount: Json) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath("/" + (mount.get("mountPath") or "").lstrip("/")))


def _sub_path(mount: Json) -> PurePosixPath:
    return PurePosixPath(mount.get("subPath") or mount.get("subPathExpr") or "")


def _covering(folder: PurePosixPath, mounts: list[Json]) -> Json | None:
    above = [
        mount for mount in mounts if mount.get("name") and folder.is_relative_to(_folder(mount))
    ]
    return max(above, key=_folder, default=None)


def _downward(*names: str) -> Json:
    items = [{"path": name, "fieldRef": {"fieldPath": f"metadata.{name}"}} for name in names]
    return {"items": items}
