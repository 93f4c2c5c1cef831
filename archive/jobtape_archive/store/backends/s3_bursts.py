"""Sends a burst of small objects without having the SDK build each request from the beginning.

The SDK spends longer on working out a request's endpoint and headers, and on parsing its reply,
than on signing and sending it. Those are the same for every object of a bucket. So a request that
has succeeded serves as a template for others, which the SDK only signs and sends.
"""

from typing import Any, NamedTuple

from botocore.awsrequest import AWSRequest
from botocore.exceptions import ClientError
from botocore.utils import percent_encode

from jobtape_archive.store.backends.base import Body

_OK = 200
_BUSY = (429, 503)
_NOTE = "jobtape"  # our entry in the context that the SDK keeps for each call


class _Template(NamedTuple):
    bucket_url: str
    headers: dict[str, str]
    context: dict[str, Any]
    signer: Any


class BurstWriter:
    """Learns a template for each bucket from a client's own PutObject calls."""

    def __init__(self, client: Any) -> None:
        self._http = client._endpoint.http_session
        self._templates: dict[str, _Template] = {}
        client.meta.events.register("before-parameter-build.s3.PutObject", _note_object)
        client.meta.events.register("before-sign.s3.PutObject", _note_template)
        client.meta.events.register("after-call.s3.PutObject", self._keep_template)

    async def put(self, bucket: str, key: str, body: Body) -> bool:
        """Write an object. On False the caller must ask the SDK, which also explains a refusal."""
        if not (template := self._templates.get(bucket)):
            return False
        headers = {**template.headers, "Content-Length": str(len(body))}
        request = AWSRequest("PUT", template.bucket_url + _in_url(key), headers, body)
        request.context = dict(template.context)
        await template.signer.sign("PutObject", request)
        status = (await self._http.send(request.prepare())).status_code
        if status == _OK:
            return True
        self._templates.pop(bucket, None)
        if status in _BUSY:  # so the next try must wait
            error = {"Code": "SlowDown", "Message": f"HTTP {status}"}
            raise ClientError({"Error": error}, "PutObject")
        return False

    def _keep_template(self, http_response: Any, context: dict[str, Any], **_: Any) -> None:
        note = context.pop(_NOTE)
        if http_response.status_code == _OK and note.get("template"):
            self._templates[note["bucket"]] = note["template"]


def _note_object(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    context[_NOTE] = {"bucket": params["Bucket"], "key": params["Key"]}


def _note_template(request: Any, request_signer: Any, signature_version: Any, **_: Any) -> None:
    """Take the request as a template, unless more of it than its URL depends on the object."""
    if not (note := request.context.get(_NOTE)):
        return  # it is a request of our own
    key, headers = _in_url(note["key"]), dict(request.headers.items())
    has_checksum = any("md5" in name or "checksum" in name for name in map(str.lower, headers))
    note["template"] = None
    if signature_version in ("v4", "s3v4") and request.url.endswith(key) and not has_checksum:
        context = {name: request.context.get(name) for name in ("auth_type", "client_config")}
        context["signing"] = request.context.get("signing", {})
        for name in ("Content-Length", "amz-sdk-invocation-id"):
            headers.pop(name, None)
        note["template"] = _Template(request.url[: -len(key)], headers, context, request_signer)


def _in_url(key: str) -> str:
    return str(percent_encode(key, safe="/~"))
