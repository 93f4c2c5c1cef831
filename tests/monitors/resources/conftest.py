from tests.support.scripted_api import api, kube

__all__ = ["api", "kube"]
