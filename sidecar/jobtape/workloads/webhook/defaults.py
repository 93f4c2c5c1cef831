"""Takes out the one default of the API server's that changes what the injector does."""

from jobtape.injection.injected import templates_of
from jobtape_archive.model.fields import Json, dig

_GRACE, _DEFAULT_GRACE = "terminationGracePeriodSeconds", 30
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def forget_default_grace(workload: Json) -> None:
    """Remove a grace period of 30 s in place, unless the manifest is seen to have given it.

    A built-in kind has it filled in before any webhook is called. Only an apply leaves a trace of
    what the user wrote.
    """
    applied = [dig(workload, "metadata", "annotations", _LAST_APPLIED)]
    applied += (
        entry.get("fieldsV1")
        for entry in dig(workload, "metadata", "managedFields") or []
        if entry.get("operation") == "Apply"
    )
    if "." in workload["apiVersion"] or any(_GRACE in str(each) for each in applied):
        return
    for template in templates_of(workload):
        was_filled_in = "dnsPolicy" in template.spec and "schedulerName" in template.spec
        if was_filled_in and template.spec.get(_GRACE) == _DEFAULT_GRACE:
            del template.spec[_GRACE]
