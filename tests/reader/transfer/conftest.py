from tests.support.outputs import job

__all__ = ["job"]
